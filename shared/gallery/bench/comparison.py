"""Does it help? An architecture and the arms that it is set against, on the same tasks."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Generic, Literal, TypeVar

from gallery.bench.experiment import Result
from gallery.bench.statistics import paired
from gallery.runtime.usage import Usage
from pickers import Decision
from pickers.display import Table, Tabular
from pickers.intervals import Interval, wilson

T = TypeVar("T")
Verdict = Literal["win", "loss", "inconclusive"]
MIME = "application/vnd.picker-gallery.comparison+json"


@dataclass(frozen=True)
class Score:
    """How one arm did, task by task. `calls`, `tokens` and `metrics` are means for a task."""

    results: list[Result]
    correct: list[bool]
    usage: list[Usage]
    measured: list[Mapping[str, float]] = field(default_factory=list)

    @property
    def metrics(self) -> dict[str, float]:
        """A task that lacks a metric, as a failed one may, counts as 0."""
        names = dict.fromkeys(name for task in self.measured for name in task)
        return {name: fmean(task.get(name, 0) for task in self.measured) for name in names}

    @property
    def accuracy(self) -> float:
        return fmean(self.correct)

    @property
    def interval(self) -> Interval:
        return wilson(sum(self.correct), len(self.correct))

    @property
    def calls(self) -> float:
        return fmean(usage["calls"] for usage in self.usage)

    @property
    def tokens(self) -> float:
        return fmean(usage["input_tokens"] + usage["output_tokens"] for usage in self.usage)

    @property
    def failed(self) -> int:
        return sum(result.get("status") == "failed" for result in self.results)

    @property
    def decisions(self) -> list[Decision[Any]]:
        return [decision for result in self.results for decision in result.get("decisions", [])]


@dataclass(frozen=True, repr=False)
class Comparison(Tabular, Generic[T]):
    tasks: Sequence[T]
    arms: dict[str, Score]
    source: str
    rival: str | None = None

    def lead(self, over: str = "baseline") -> Interval:
        """The paired 95% interval of the architecture's accuracy less another arm's."""
        return paired(self.arms["architecture"].correct, self.arms[over].correct)

    def verdict(self, over: str = "baseline") -> Verdict:
        low, high = self.lead(over)
        return "win" if low > 0 else "loss" if high < 0 else "inconclusive"

    def _data(self) -> dict[str, Any]:
        """The figures, as `gallery bench --json` prints them."""
        arms = {}
        for name, arm in self.arms.items():
            measures = ("accuracy", "interval", "calls", "tokens", "failed", "correct")
            arms[name] = {measure: getattr(arm, measure) for measure in measures}
            if arm.metrics:
                arms[name]["metrics"] = arm.metrics
            if name != "architecture":
                arms[name] |= {"lead": self.lead(name), "verdict": self.verdict(name)}
        rival = {"rival": self.rival} if self.rival else {}
        return {
            "version": 1,
            "n": len(self.tasks),
            "verdict": self.verdict(),
            **rival,
            "arms": arms,
        }

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """A notebook keeps the figures beside the table, and the scoreboard is made from them."""
        data = self._data()
        for arm in data["arms"].values():
            del arm["correct"]
        return {MIME: json.loads(json.dumps(data), parse_float=lambda x: round(float(x), 4))}

    def _table(self) -> Table:
        return table_of(self._data(), self.source)


def table_of(row: Mapping[str, Any], source: str) -> Table:
    """A line of `gallery bench --json`, for reading."""
    n, rows, rival = row["n"], [], row.get("rival")
    for name, arm in row["arms"].items():
        against = ""
        if name != "architecture":
            # Near zero the sign decides the verdict, so it must not be rounded away.
            low, high = (f"{100 * x:+.{int(abs(x) < 0.01)}f}" for x in arm["lead"])
            against = f"{arm['verdict']} ({low} to {high} points)"
        accuracy = "{:.0%} ({:.0%} to {:.0%})".format(arm["accuracy"], *arm["interval"])
        right = f"{sum(arm['correct'])} of {n}" + f", {arm['failed']} failed" * bool(arm["failed"])
        rows.append(
            [name, right, accuracy, f"{arm['calls']:.1f}", f"{arm['tokens']:,.0f}", against]
        )
    headers = ["arm", "right", "accuracy", "calls", "tokens", "the architecture against it"]
    title = f"Against the baseline: {row['verdict']}"
    if rival in row["arms"]:
        title += f". Against the rival, {rival}: {row['arms'][rival]['verdict']}"
    note = f"Intervals are 95%, paired for differences. Costs are per task. {source}"
    return Table(headers, rows, title, note)
