"""Runs a graph or a function of the user's on a question, and reads what it gives back."""

import asyncio
import inspect
import json
import threading
import uuid
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.pregel import Pregel
from pydantic import BaseModel

from gallery.bench.experiment import Result
from gallery.contest.settings import MAX_JOBS
from gallery.models import text_of
from pickers import SetupError, replies

INPUTS = ("task", "messages", "question", "input", "query")
OUTPUTS = ("answer", "structured_response", "output", "response", "result")
_ASYNC_ONLY = ("sync invocation", "synchronous")  # in what LangChain says of async tools and nodes


def as_solver(agent: Any, name: str = "The graph") -> Callable[[str], Result]:
    if not isinstance(agent, Runnable):
        _require_one_argument(agent, name)
        return lambda question: _result(_awaited(agent(question)))
    key, is_async = _input_key(agent, name), False

    def solve(question: str) -> Result:
        nonlocal is_async
        value = [HumanMessage(question)] if key == "messages" else question
        given = {key: value} if key else value
        if not is_async:
            try:
                return _result(agent.invoke(given, _new_thread()))
            except (NotImplementedError, TypeError) as error:
                if not any(words in str(error).lower() for words in _ASYNC_ONLY):
                    raise
                is_async = True
        return _result(_awaited(agent.ainvoke(given, _new_thread())))

    return solve


def _new_thread() -> RunnableConfig:
    return {"configurable": {"thread_id": uuid.uuid4().hex}}


def _require_one_argument(agent: Any, name: str) -> None:
    try:
        inspect.signature(agent).bind("")
    except (TypeError, ValueError):
        raise SetupError(
            f"{name} is not a compiled graph, a function of the question, or a function of `model`."
        ) from None


def _input_key(agent: Runnable[Any, Any], name: str) -> str | None:
    """None for a runnable that takes the question as it is."""
    if isinstance(agent, BaseChatModel):
        return None
    is_graph = isinstance(agent, Pregel)
    keys = list(agent.channels if isinstance(agent, Pregel) else _fields(agent))
    key = next((key for key in INPUTS if key in keys), keys[0] if len(keys) == 1 else None)
    if key is None and (is_graph or keys):
        raise SetupError(
            f"{name} takes none of {', '.join(INPUTS)}. Enter a function of the question that calls it."
        )
    return key


def _fields(chain: Runnable[Any, Any]) -> list[str]:
    return list(chain.get_input_jsonschema().get("properties", {}))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for all runs, since an async client belongs to the loop that it first ran on."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(MAX_JOBS))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


_starting = threading.Lock()


def _awaited(value: Any) -> Any:
    async def wait(awaitable: Awaitable[Any]) -> Any:
        return await awaitable

    if not inspect.isawaitable(value):
        return value
    with _starting:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(wait(value), loop).result()


def _result(output: Any) -> Result:
    if not isinstance(output, Mapping):
        return _answering(output)
    if output.get("__interrupt__"):
        return {**output, "answer": None, "status": "failed", "error": "It paused for approval."}
    if output.get("status") in ("done", "abstained", "out_of_budget", "failed"):
        return output
    state = {key: output[key] for key in ("messages", "decisions") if key in output}
    if key := next((key for key in OUTPUTS if key in output), None):
        return state | _answering(output[key])
    if output.get("messages"):
        return state | _answering(convert_to_messages(output["messages"])[-1])
    return _answering(output)


def _answering(value: Any) -> dict[str, Any]:
    if isinstance(value, AIMessage) and replies.ending(value) != "whole":
        return {"answer": None, "status": "failed", "error": "Its reply was cut off or withheld."}
    match value:
        case HumanMessage():  # the question would be scored as its own answer
            value = None
        case BaseMessage():
            value = text_of(value) if isinstance(value, AIMessage) else value.text
        case BaseModel():
            value = value.model_dump_json()
        case dict() | list():
            value = json.dumps(value, ensure_ascii=False, default=str)
    return {"answer": value, "status": "abstained" if value is None else "done"}
