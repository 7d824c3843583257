"""One reader for each format, and the signs that tell them apart."""

from collections.abc import Callable
from typing import Any, Protocol

from gallery.supervisor.formats import atif, langgraph, mini_swe_agent, openhands, swe_agent
from gallery.supervisor.formats.claude_code import ClaudeCode
from gallery.supervisor.formats.codex import Codex
from gallery.supervisor.formats.codex_items import CodexExec
from gallery.supervisor.formats.langgraph import LangGraph
from gallery.supervisor.formats.openhands import OpenHands
from gallery.supervisor.turns import Run

NAMES = "Claude Code, Codex CLI, mini-swe-agent, SWE-agent, OpenHands, ATIF or LangGraph"
Record = dict[str, Any]


class Reader(Protocol):
    """Builds one run from its records, which it is fed in the file's order."""

    run: Run

    def feed(self, record: Record, /) -> None: ...


_STREAMS = (Codex, CodexExec, ClaudeCode, OpenHands, LangGraph)
_DOCUMENTS: tuple[Callable[[Record], tuple[Reader, list[Any]] | None], ...] = (
    atif.opened,
    swe_agent.opened,
    mini_swe_agent.opened,
    openhands.opened,
    langgraph.opened,
)


def stream_of(record: Record) -> Reader | None:
    """A reader, if this is one record of a run that is written record by record."""
    return next((reader() for reader in _STREAMS if reader.recognises(record)), None)


def document_of(record: Record) -> tuple[Reader, list[Any]] | None:
    """A reader and the records to feed it, if this is a whole run."""
    return next(filter(None, (opened(record) for opened in _DOCUMENTS)), None)
