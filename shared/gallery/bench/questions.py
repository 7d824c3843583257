"""Questions with short answers: the task, its checker, and a reader for task files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gallery.bench.scoring import matches
from gallery.bench.tasks import load_tasks

__all__ = ["Question", "check_answer", "load_questions"]


@dataclass(frozen=True)
class Question:
    """Any of `answers` is right. With none, abstaining is right. An agent never sees them."""

    question: str
    answers: tuple[str, ...] = ()
    passages: tuple[str, ...] = ()
    id: str = field(default="", compare=False, repr=False, kw_only=True)
    group: str = field(default="", compare=False, repr=False, kw_only=True)
    type: str = field(default="", compare=False, repr=False, kw_only=True)


def check_answer(task: Question, result: Mapping[str, Any]) -> bool:
    """Whether a run's `answer` and `status` are right for the task."""
    status, answer = result.get("status"), result.get("answer")
    if not task.answers:
        return status == "abstained"
    if status in ("abstained", "failed") or answer is None:
        return False
    return any(matches(str(answer), right, task.question) for right in task.answers)


def load_questions(path: str | Path) -> list[Question]:
    """Read a task file with the fields `question`, `answers` and, if it has them, `passages`.

    A row with a `passages` list keeps it. Every other row gets all the passages of the file, so a
    file with one `passage` a row becomes one collection to search.
    """
    return [
        Question(
            " ".join(task.question.split()),
            task.require_answers(),
            task.passages,
            id=task.id,
            group=task.group,
            type=task.type,
        )
        for task in load_tasks(path)
    ]
