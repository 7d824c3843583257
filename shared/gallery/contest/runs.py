"""One contestant on one task, and `runs.jsonl`, which has a line for each."""

import json
from collections.abc import Iterable
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from langchain_core.messages import BaseMessage

from gallery import files
from pickers import Decision, SetupError

VERSION = 1
FILE = "runs.jsonl"
LONGEST_TEXT = 4000  # characters of one message that are kept
Outcome = Literal["right", "wrong", "abstained", "failed", "unscored"]


@dataclass(frozen=True, kw_only=True)
class Run:
    """docs/choosing.md describes each field."""

    contestant: str
    name: str
    arm: str
    writer: str | None
    task: str
    question: str
    expected: list[str] | None
    answer: str | None
    status: str
    correct: bool | None
    score: float | None
    scorer: str
    reason: str
    calls: int
    tokens: int | None
    cost: float | None
    seconds: float | None
    error: str | None = None
    metrics: dict[str, float] = field(default_factory=dict, repr=False)
    messages: list[dict[str, Any]] = field(default_factory=list, repr=False)
    model_calls: list[dict[str, Any]] = field(default_factory=list, repr=False)
    decisions: list[dict[str, Any]] = field(default_factory=list, repr=False)

    @property
    def outcome(self) -> Outcome:
        if self.correct is not False:
            return "right" if self.correct else "unscored"
        if self.status == "abstained":
            return "abstained"
        return "failed" if self.answer is None or self.status == "failed" else "wrong"


def clipped(text: str, most: int = LONGEST_TEXT) -> str:
    """Its two ends, since a prompt's question and a reply's answer come last."""
    return str(text) if len(text) <= most else f"{text[: most // 2]} […] {text[-most // 2 :]}"


def as_message(message: BaseMessage) -> dict[str, Any]:
    calls = [
        f"{call['name']}({clipped(json.dumps(call['args'], ensure_ascii=False, default=str))})"
        for call in getattr(message, "tool_calls", [])
    ]
    extras = {
        "name": message.name if message.type == "tool" else None,
        "tool_calls": calls,
        "is_error": getattr(message, "status", None) == "error",
    }
    return {"role": message.type, "text": clipped(message.text)} | {
        k: v for k, v in extras.items() if v
    }


def as_data(decision: Decision[Any]) -> dict[str, Any]:
    inputs = {name: clipped(text) for name, text in decision.inputs.items()}
    return dict(json.loads(decision.model_copy(update={"inputs": inputs}).to_json()))


def as_lines(runs: Iterable[Run]) -> bytes:
    return "".join(json.dumps({"version": VERSION} | vars(run)) + "\n" for run in runs).encode()


def read(folder: str | Path) -> list[Run]:
    path = Path(folder).expanduser() / FILE
    needed = {each.name for each in fields(Run) if each.default is each.default_factory is MISSING}
    runs = []
    for place, line in files.read_records(path, limit=None):
        if (version := line.pop("version", None)) != VERSION or not needed <= line.keys():
            problem = f"has format version {version}. Upgrade picker-gallery"
            is_later = version not in (None, VERSION)
            raise SetupError(f"{place} {problem if is_later else 'is not a run of gallery bench'}.")
        runs.append(
            Run(**{each.name: line[each.name] for each in fields(Run) if each.name in line})
        )
    return runs
