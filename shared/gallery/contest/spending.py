"""Counts the calls and money that a contest spends, and stops it at a limit."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from gallery.contest import prices
from gallery.contest.runs import as_message, clipped
from gallery.models import live
from gallery.models.chat import PlainChat


class Stopped(BaseException):
    """Not an `Exception`, so that no retry, picker or tool takes it for a failure to get over."""


class Purse:
    """Only live calls are counted. Once there is a `reason` to stop, no other starts."""

    def __init__(
        self, jobs: int, max_calls: int | None = None, max_cost: float | None = None
    ) -> None:
        self.max_calls, self.max_cost = max_calls, max_cost
        self.calls, self.cost, self.is_all_priced = 0, 0.0, True
        self.reason: str | None = None
        self.is_cancelled = False
        self.slots = threading.BoundedSemaphore(jobs)
        self._open, self._dearest = 0, 0.0
        self._lock = threading.Lock()

    def claim(self, model: str) -> None:
        """Each call under way is taken to cost as much as the dearest so far."""
        with self._lock:
            if self.max_cost and not prices.is_priced(model):
                self.stop(f"the price of {model} is unknown, so --max-cost cannot be kept")
            self.check((self._open + 1) * self._dearest)
            if self.reason:
                raise Stopped
            self.calls, self._open = self.calls + 1, self._open + 1

    def settle(self, cost: float | None, *, was_made: bool = True) -> None:
        with self._lock:
            self._open, self._dearest = self._open - 1, max(self._dearest, cost or 0)
            self.add(0 if was_made else -1, cost)

    def add(self, calls: int, cost: float | None) -> None:
        self.calls, self.cost = self.calls + calls, self.cost + (cost or 0)
        self.is_all_priced &= cost is not None
        if self.max_cost and cost is None:
            self.stop("a call's price is unknown, so --max-cost cannot be kept")

    def check(self, coming: float = 0) -> None:
        if self.max_calls and self.calls >= self.max_calls:
            self.stop(f"it reached --max-calls {self.max_calls}")
        if self.max_cost and self.cost + coming > self.max_cost:
            self.stop(f"it reached --max-cost {self.max_cost:g}")

    def stop(self, reason: str) -> None:
        self.reason = self.reason or reason

    def cancel(self, reason: str) -> None:
        """Stops the replies that are being written, too."""
        self.stop(reason)
        self.is_cancelled = True

    @property
    def spent(self) -> float | None:
        return self.cost if self.is_all_priced else None


class Tally(BaseCallbackHandler):
    """One run's calls, live or not, and its tools' results.

    A gallery model asks `gate` before a live call. Any other is seen only through LangChain's callbacks.
    """

    run_inline = ignore_chain = ignore_retriever = True

    def __init__(self, purse: Purse) -> None:
        self.calls: list[dict[str, Any]] = []
        self.steps: list[dict[str, Any]] = []
        self.errors: list[BaseException] = []
        self.live: list[str] = []
        self.was_cut_short = False
        self._purse = purse
        self._started: dict[UUID, tuple[dict[str, Any], str, bool]] = {}

    def gate(self, model: PlainChat, call: live.Call) -> AIMessage:
        name = prices.billed_as(model)
        cost: float | None = 0.0
        with self._purse.slots:
            self._claim(name)
            try:
                reply = call()
                cost = prices.price(name, *_tokens(reply))
            finally:
                self._purse.settle(cost)
        self.live.append(name)
        return reply

    def on_chat_model_start(
        self, serialized: Any, messages: list[list[BaseMessage]], *, run_id: UUID, **given: Any
    ) -> None:
        about, settings = given.get("metadata") or {}, given.get("invocation_params") or {}
        if is_ours := settings.get("_type") == "picker-gallery":
            name = settings["model_name"]
        else:
            self._claim(name := f"{about.get('ls_provider')}:{about.get('ls_model_name')}")
        billed = prices.EMBEDDED if is_ours and settings["scores_options"] else name
        asked = clipped(messages[0][-1].text) if messages[0] else ""
        self._started[run_id] = {"model": name, "asked": asked}, billed, is_ours

    def on_llm_new_token(self, token: Any, **_: Any) -> None:
        if self._purse.is_cancelled:
            self.was_cut_short = True
            raise Stopped

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        if run_id not in self._started:
            return
        call, billed, is_ours = self._started.pop(run_id)
        reply: Any = getattr(response.generations[0][0], "message", None) or AIMessage("")
        read, written = _tokens(reply)
        cost = prices.price(billed, read, written)
        self.calls.append(call | as_message(reply) | {"tokens": [read, written], "cost": cost})
        if "option_logprobs" not in reply.response_metadata:
            self.steps.append(as_message(reply))
        if not is_ours:
            was_made = "total_cost" not in (
                reply.usage_metadata or {}
            )  # the mark of a cache's reply
            self._purse.settle(cost if was_made else 0, was_made=was_made)
            self.live += [billed] * was_made

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if run_id in self._started and not self._started.pop(run_id)[2]:
            self.errors.append(error)
            self._purse.settle(0)

    def on_tool_end(self, output: Any, **given: Any) -> None:
        said = {"role": "tool", "name": given.get("name"), "text": clipped(str(output))}
        self.steps.append(as_message(output) if isinstance(output, BaseMessage) else said)

    def _claim(self, model: str) -> None:
        try:
            self._purse.claim(model)
        except Stopped:
            self.was_cut_short = True
            raise


def _tokens(reply: AIMessage) -> tuple[int, int]:
    usage: Any = reply.usage_metadata or {}
    return usage.get("input_tokens", 0), usage.get("output_tokens", 0)


_current: ContextVar[Tally | None] = ContextVar("gallery_tally", default=None)
register_configure_hook(_current, inheritable=False)


@contextmanager
def tallying(purse: Purse | None = None) -> Iterator[Tally]:
    """With no purse, that of the tally around this one, which does not see these calls."""
    outer = _current.get()
    tally = Tally(purse or (outer._purse if outer else Purse(1)))
    token = _current.set(tally)
    try:
        with live.through(tally.gate):
            yield tally
    finally:
        _current.reset(token)
    if tally.was_cut_short:  # whatever the contestant made of that, its run is not whole
        raise Stopped
