"""Lets a caller stand between a recorded model and the calls that no recording or cache could answer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from langchain_core.messages import AIMessage

from gallery.models.chat import PlainChat

Call = Callable[[], AIMessage]
Gate = Callable[[PlainChat, Call], AIMessage]
_gate: ContextVar[Gate | None] = ContextVar("gallery_gate", default=None)


@contextmanager
def through(gate: Gate) -> Iterator[None]:
    token = _gate.set(gate)
    try:
        yield
    finally:
        _gate.reset(token)


def make(model: PlainChat, call: Call) -> AIMessage:
    gate = _gate.get()
    return gate(model, call) if gate else call()
