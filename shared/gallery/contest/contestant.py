"""What the runner needs to know of an architecture, an arm, or a user's own agent."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from langchain_core.language_models import BaseChatModel

from gallery.bench.experiment import Result
from gallery.bench.scorers import Grade
from gallery.bench.tasks import Task
from pickers import Decision

PLAIN, OWN, CONTROL = "plain", "own", "coin_flip"


@dataclass(frozen=True, kw_only=True, eq=False)
class Contestant:
    """`models` are the writer and judge that it was given: none, if it brings its own.

    `opening` is the characters that each call reads beside the task. `coin` makes its coin-flip arm,
    from the decisions of its runs.
    """

    name: str
    arm: str
    models: Sequence[BaseChatModel] = ()
    writer: str | None = None
    shows_writer: bool = False
    tasks: Sequence[Task]
    solve: Callable[[Task], Result]
    grade: Callable[[Task, Result], Grade]
    metrics: Callable[[Task, Result], Mapping[str, float]] = lambda task, result: {}
    opening: int = 0
    coin: Callable[[list[Decision[Any]]], "Contestant"] | None = None

    @property
    def label(self) -> str:
        is_whole = self.arm in ("architecture", OWN) or self.name == PLAIN
        writer = (self.writer or "").partition("@")[0].rpartition("/")[2]
        shown = writer if "@" in (self.writer or "") else self.writer
        return f"{self.name}{f' {self.arm}' * (not is_whole)}{f' on {shown}' * self.shows_writer}"


def with_coins(
    contestants: Sequence[Contestant], decisions: Mapping[str, list[dict[str, Any]]]
) -> list[Contestant]:
    """The coin-flip arms, from each contestant's stored decisions."""
    return [
        replace(
            each.coin([Decision.from_json(json.dumps(data)) for data in decisions[each.label]]),
            shows_writer=each.shows_writer,
        )
        for each in contestants
        if each.coin and each.label in decisions
    ]
