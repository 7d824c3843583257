"""A LangGraph run: its state, its messages or its stream of updates, in any form that LangChain dumps."""

from typing import Any

from gallery.supervisor.calls import (
    arguments_of,
    make_call,
    settle,
    settle_by_text,
    text_of,
    unread,
)
from gallery.supervisor.turns import Call, Run

_ROLES = {
    "human": "user",
    "user": "user",
    "ai": "agent",
    "assistant": "agent",
    "tool": "tool",
    "system": "",
}
_REJECTED = "User rejected the tool call"


def opened(record: dict[str, Any]) -> "tuple[LangGraph, list[Any]] | None":
    """A state, or a snapshot that holds one."""
    values = record.get("values")
    messages = (values if isinstance(values, dict) else record).get("messages")
    if isinstance(messages, list) and any(map(_message, messages[:3])):
        return LangGraph(), messages
    return None


def _message(record: Any) -> tuple[str, dict[str, Any]] | None:
    """Its role and its fields, from `dumpd`, `message_to_dict`, `model_dump` or OpenAI's layout."""
    if not isinstance(record, dict):
        return None
    fields = record.get("kwargs") or record.get("data") or record
    if not isinstance(fields, dict) or not ("content" in fields or "tool_calls" in fields):
        return None
    role = str(fields.get("type") or fields.get("role") or record.get("type"))
    return (_ROLES[role], fields) if role in _ROLES else None


def _updates(record: dict[str, Any]) -> list[Any]:
    """The messages in a line of `stream_mode="updates"`."""
    given = [each.get("messages") for each in record.values() if isinstance(each, dict)]
    return [m for each in given if each for m in (each if isinstance(each, list) else [each])]


class LangGraph:
    def __init__(self) -> None:
        self.run = Run("langgraph")
        self._calls: dict[Any, Call] = {}
        self._seen: set[str] = set()

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        is_an_update = "values" not in record and any(map(_message, _updates(record)))
        return bool(_message(record)) or is_an_update

    def feed(self, record: dict[str, Any]) -> None:
        for each in [record] if _message(record) else _updates(record):
            if not (found := _message(each)):
                raise ValueError("not a message")
            role, fields = found
            if (key := fields.get("id")) not in self._seen:  # a subgraph returns its history again
                self._seen |= {key} if key else set()
                self._take(role, fields)

    def _take(self, role: str, fields: dict[str, Any]) -> None:
        text = text_of(fields.get("content"))
        if role == "user":
            self.run.hear(text)
        elif role == "agent":
            turn = self.run.begin(text)
            for given in fields.get("tool_calls") or []:
                named = given.get("function") or given
                arguments = arguments_of(named.get("args", named.get("arguments")))
                self._calls[given.get("id")] = call = make_call(named["name"], arguments)
                turn.calls.append(call)
            turn.calls += [
                unread(str(c.get("name"))) for c in fields.get("invalid_tool_calls") or []
            ]
        elif role == "tool":
            if not (answered := self._calls.get(fields.get("tool_call_id"))):
                self.run.stray_results += 1
            elif text.startswith(_REJECTED):
                answered.outcome = "declined"
            elif fields.get("status") == "error":
                settle(answered, text, True)
            else:
                settle_by_text(answered, text)
