"""Gets one request through to any LangChain chat model, whatever its server refuses or drops."""

import inspect
import json
import time
import weakref
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage
from langchain_core.messages.ai import add_usage
from langchain_core.runnables import RunnableConfig

from gallery.models import tool_text
from gallery.models.chat import PlainChat
from pickers import SetupError, clients, prompts, replies
from pickers.clients import Model

WAITS = (1, 2, 4, 8, 15)  # seconds before each further try, unless the server says otherwise
LONGEST_WAIT = 60
THINKING_TOKENS = 4096  # added to a call's limit for a model that spends it on reasoning
_thinkers: set[int] = set()  # the ids of such models, for as long as they live


def send(
    model: Model,
    messages: Sequence[BaseMessage],
    request: dict[str, Any],
    config: RunnableConfig | None = None,
    *,
    reconnect: bool = True,
) -> AIMessage:
    """`request` holds any of `temperature`, `max_tokens`, `stop`, `tools`, `tool_choice` and `schema`.

    Without `reconnect`, a server that cannot be reached at all is not waited for.
    """
    if isinstance(getattr(model, "bound", model), PlainChat):  # it has come through here already
        return _invoke(model, messages, request, config)
    limit = request.get("max_tokens")
    roomy = request | {"max_tokens": limit and limit + THINKING_TOKENS}
    if id(model) in _thinkers:
        return _patiently(model, messages, roomy, config, reconnect)
    first = _patiently(model, messages, request, config, reconnect)
    if not (limit and replies.was_cut_off(first) and replies.thought(first)):
        return first
    _thinkers.add(id(model))
    weakref.finalize(model, _thinkers.discard, id(model))
    second = _patiently(model, messages, roomy, config, reconnect)
    spent = add_usage(first.usage_metadata, second.usage_metadata)
    return second.model_copy(update={"usage_metadata": spent})


def _patiently(
    model: Model,
    messages: Sequence[BaseMessage],
    request: dict[str, Any],
    config: RunnableConfig | None,
    reconnect: bool,
) -> AIMessage:
    waits = iter(WAITS)
    while True:
        taken = _taken(model)
        try:
            return _invoke(model, messages, request, config)
        except SetupError:
            raise
        except Exception as error:
            # Another thread may have learnt of a refused setting while this call was on its way.
            if clients.learn(model, error) or _taken(model) != taken:
                continue
            wait, asked = next(waits, None), clients.retry_after(error)
            if wait is None or (asked or 0) > LONGEST_WAIT or not is_passing(error):
                raise
            if not reconnect and clients.status_of(error) is None:
                raise
            time.sleep(wait if asked is None else asked)


def _taken(model: Model) -> list[bool]:
    return [clients.takes(model, setting) for setting in ("temperature", "tool_choice", "logprobs")]


def is_passing(error: BaseException) -> bool:
    """Whether it is a rate limit, a time-out or an outage: no fault of the request."""
    return clients.trouble_of(error) != "refused"


def _invoke(
    model: Model,
    messages: Sequence[BaseMessage],
    request: dict[str, Any],
    config: RunnableConfig | None,
) -> AIMessage:
    rest = {name: value for name, value in request.items() if value is not None}
    tuning = {name: rest.pop(name, None) for name in ("temperature", "max_tokens")}
    if (rest.get("schema") or {}).get("title") == prompts.TITLE:  # a picker can use probabilities
        tuning |= clients.logprob_settings(model)
    tuned: Any = clients.with_settings(model, **tuning)
    passed = {name: rest.pop(name) for name in ("stop", "stream") if name in rest}
    if schema := rest.pop("schema", None):
        return _structured(tuned, messages, schema, rest, config)
    if not (tools := rest.pop("tools", None)):
        return _as_message(tuned.invoke(list(messages), config, **passed, **rest))
    if rest.get("tool_choice") not in (None, "auto") and not clients.takes(model, "tool_choice"):
        messages, tools = _asked_in_words(messages, tools, rest.pop("tool_choice"))
    salt = repr([message.text for message in messages])
    try:
        tuned = tuned.bind_tools(tools, **rest) if tools else tuned
    except NotImplementedError:
        messages = tool_text.as_text(messages, tools)
    reply = _as_message(tuned.invoke(list(messages), config, **passed))
    return tool_text.with_calls(reply, tools, salt)


def _asked_in_words(
    messages: Sequence[BaseMessage], tools: list[dict[str, Any]], choice: Any
) -> tuple[Sequence[BaseMessage], list[dict[str, Any]]]:
    """Stands in for a tool choice that the server will not be held to."""
    if choice == "none":
        return messages, []
    name = choice["function"]["name"] if isinstance(choice, dict) else choice
    chosen = [tool for tool in tools if tool["function"]["name"] == name] or tools
    return tool_text.instructed(messages, "Reply by calling a tool."), chosen


def _structured(
    model: Any,
    messages: Sequence[BaseMessage],
    schema: dict[str, Any],
    options: dict[str, Any],
    config: RunnableConfig | None,
) -> AIMessage:
    """The model's own structured output or, where it has none that works, JSON by request."""
    try:
        if "strict" not in inspect.signature(model.with_structured_output).parameters:
            options.pop("strict", None)
        structured = model.with_structured_output(schema, include_raw=True, **options)
        return _as_message(structured.invoke(list(messages), config)["raw"])
    except Exception as error:
        if completion := getattr(error, "completion", None):  # OpenAI's client raises on a cut-off
            text = completion.choices[0].message.content or ""
            return AIMessage(text, response_metadata={"finish_reason": "length"})
        refused = clients.status_of(error) == 400 and "temperature" not in str(error)
        refused = refused and not clients.refuses_logprobs(error)
        if options.get("method") or not (refused or isinstance(error, NotImplementedError)):
            raise
    asking = f"Reply with one JSON object that fits this schema: {json.dumps(schema)}"
    return _as_message(model.invoke(tool_text.instructed(messages, asking), config))


def _as_message(reply: Any) -> AIMessage:
    return reply if isinstance(reply, AIMessage) else AIMessage(str(reply))


def one_system_first(messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Several providers take one system message, and only at the start."""
    system = [m.text for m in messages if isinstance(m, SystemMessage) and m.text]
    others = [m for m in messages if not isinstance(m, SystemMessage)]
    return [SystemMessage("\n\n".join(system)), *others] if system else others
