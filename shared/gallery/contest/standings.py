"""Who did best, who is shown to be worse, and whom to use."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from gallery.bench import statistics
from gallery.contest import prices
from gallery.contest.contestant import CONTROL
from gallery.contest.runs import Run
from pickers.intervals import Interval, wilson

CLOSE = 0.1  # a gap in accuracy that is taken to be worth knowing of


@dataclass(frozen=True, eq=False)
class Standing:
    """`tokens`, `money` and `seconds` are means for a task, or None where they are not known."""

    label: str
    correct: Sequence[bool]
    tokens: float | None
    money: float | None = None
    seconds: float | None = None
    outcomes: Counter[str] | None = None
    score: float | None = None
    is_control: bool = False

    @cached_property
    def accuracy(self) -> float:
        return fmean(self.correct)

    @property
    def interval(self) -> Interval:
        return wilson(sum(self.correct), len(self.correct))


def standings_of(runs: Sequence[Run], labels: Sequence[str]) -> "Standings | None":
    """On the tasks that every contestant has a score for. None if there is no such task."""
    scored: dict[str, dict[str, Run]] = defaultdict(dict)
    for run in runs:
        if run.correct is not None:
            scored[run.task][run.contestant] = run
    whole = [each for each in scored.values() if each.keys() >= set(labels)]
    return Standings([_standing([t[label] for t in whole]) for label in labels]) if whole else None


def _standing(runs: Sequence[Run]) -> Standing:
    def mean(name: str) -> float | None:
        """A run that crashed before any call has no figures, and hides none."""
        values = [getattr(run, name) for run in runs if run.calls or run.status != "failed"]
        return fmean(values) if values and None not in values else None

    timed = [run.seconds for run in runs if run.seconds is not None]
    is_graded = any(0 < (run.score or 0) < 1 for run in runs)
    return Standing(
        runs[0].contestant,
        [bool(run.correct) for run in runs],
        mean("tokens"),
        mean("cost"),
        fmean(timed) if timed else None,
        Counter(run.outcome for run in runs),
        fmean(run.score or 0 for run in runs) if is_graded else None,
        runs[0].arm == CONTROL,
    )


class Standings:
    """Best first. `measure` is what "cheap" means: the first of money, tokens and seconds that all have."""

    def __init__(self, entries: Sequence[Standing]) -> None:
        def is_known(name: str) -> bool:
            values = [getattr(each, name) for each in entries]
            return None not in values and (name != "money" or any(values))

        self.measure = next(filter(is_known, ("money", "tokens", "seconds")), None)
        self.entries = sorted(entries, key=lambda each: (-each.accuracy, self._dearness(each)))
        self.rivals = [each for each in self.entries if not each.is_control]
        self.best, self.n = self.rivals[0], len(entries[0].correct)
        self.level = statistics.level_among(len(entries))
        self.gaps = {e: statistics.lead(self.best.correct, e.correct, self.level) for e in entries}

    def cost(self, entry: Standing) -> float:
        return float(getattr(entry, self.measure)) if self.measure else 0.0

    def _dearness(self, entry: Standing) -> tuple[float, float]:
        return self.cost(entry), entry.tokens or 0

    def is_worse(self, entry: Standing) -> bool:
        return self.gaps[entry][0] > 0

    @property
    def choice(self) -> Standing:
        """The cheapest that is not shown to be worse than the best."""
        return min((each for each in self.rivals if not self.is_worse(each)), key=self._dearness)

    @property
    def frontier(self) -> list[Standing]:
        """Those that nothing cheaper equals, cheapest first."""
        found: list[Standing] = []
        for each in sorted(self.rivals, key=lambda each: (self.cost(each), -each.accuracy)):
            if not found or each.accuracy > found[-1].accuracy:
                found.append(each)
        return found

    @property
    def can_tell(self) -> bool:
        """Whether the tasks have ruled anything out: a contestant, or a gap that would matter."""
        others = [each for each in self.rivals if each is not self.best]
        return any(map(self.is_worse, others)) or all(self.gaps[e][1] <= CLOSE for e in others)

    def priced(self, entry: Standing) -> str:
        if self.measure == "money":
            return prices.dollars(entry.money)
        return (
            f"{self.cost(entry):,.0f} tokens"
            if self.measure == "tokens"
            else f"{self.cost(entry):.2g} s"
        )

    @property
    def verdict(self) -> str:
        best, choice = self.best, self.choice
        if len(self.rivals) == 1:
            return f"{best.label} got {sum(best.correct)} of {self.n} right, with nothing to compare it with."
        if not self.can_tell:
            return self._too_few()
        if choice is best:
            cheaper = [each for each in self.rivals if self._dearness(each) < self._dearness(best)]
            why = "anything cheaper is shown to be worse" if cheaper else "nothing is cheaper"
            if all(map(self.is_worse, self.rivals[1:])):
                why = "every other is shown to be worse"
            elif not self.measure:
                why = "the costs are not known"
            return f"Use {best.label}: it did best on these {self.n} tasks, and {why}."
        return (
            f"Use {choice.label}: at {self.priced(choice)} a task against {self.priced(best)}, it is the "
            f"cheapest that is not shown to be worse than the best, {best.label}, though it could be "
            f"up to {100 * self.gaps[choice][1]:.0f} points behind."
        )

    def _too_few(self) -> str:
        other = self.rivals[1] if self.choice is self.best else self.choice
        gap = self.best.accuracy - other.accuracy
        differing = (sum(statistics.disagreements(self.best.correct, other.correct)) + 1) / (
            self.n + 2
        )
        needed = max(
            statistics.tasks_needed(min(max(gap, CLOSE), 0.9), differing, self.level), self.n + 1
        )
        step = 10 ** max(1, len(str(needed)) - 2)
        question = (
            f"whether {self.best.label}'s lead of {100 * gap:.0f} points over {other.label} is real"
        )
        if gap < CLOSE:
            question = (
                f"a gap of {100 * CLOSE:.0f} points between {self.best.label} and {other.label}"
            )
        tasks = "One task is" if self.n == 1 else f"{self.n} tasks are"
        return (
            f"{tasks} too few to tell these apart: about {math.ceil(needed / step) * step:,} would show "
            f"{question}."
        )
