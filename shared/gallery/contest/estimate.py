"""What a contest is likely to take, worked out with no call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from gallery.bench import results
from gallery.contest import prices
from gallery.contest.contestant import PLAIN, Contestant
from gallery.contest.running import Job
from pickers.display import Table, Tabular

USUAL_CALLS = 3  # a task, for a contestant that has no result to go by
FRAME, REPLY = 60, 60  # tokens that a call reads beside the task, and writes
SECONDS_A_CALL = (1, 8)  # of a hosted model
TOKENS_A_SECOND = (200, 25)  # of the embedded models on two cores, fast and slow


@dataclass(frozen=True)
class Share:
    """One contestant's. `seconds` is a low and a high guess."""

    label: str
    runs: int
    calls: float
    tokens: float
    cost: float | None
    seconds: tuple[float, ...]


@dataclass(frozen=True, repr=False)
class Estimate(Tabular):
    shares: Sequence[Share]

    @property
    def calls(self) -> int:
        return round(sum(share.calls for share in self.shares))

    @property
    def tokens(self) -> int:
        return round(sum(share.tokens for share in self.shares))

    @property
    def cost(self) -> float | None:
        known = [share.cost for share in self.shares if share.cost is not None]
        return sum(known) if len(known) == len(self.shares) else None

    def _table(self) -> Table:
        rows = [
            [s.label, s.runs, f"{s.calls:,.0f}", f"{s.tokens:,.0f}", prices.dollars(s.cost)]
            for s in self.shares
        ]
        low, high = (duration(sum(share.seconds[end] for share in self.shares)) for end in (0, 1))
        money = prices.dollars(self.cost) if self.cost is not None else "an unknown price"
        title = f"Roughly {self.calls:,} calls and {self.tokens:,} tokens, for {money}, in {low} to {high}"
        return Table(["contestant", "runs", "calls", "tokens", "money"], rows, title)


def estimate(jobs: Sequence[Job], at_once: int) -> Estimate:
    sizes: dict[Contestant, list[int]] = {}
    for contestant, task in jobs:
        sizes.setdefault(contestant, []).append(len(task.question) + contestant.opening)
    return Estimate([_share(contestant, each, at_once) for contestant, each in sizes.items()])


def _share(contestant: Contestant, sizes: Sequence[int], at_once: int) -> Share:
    runs = len(sizes) * (2 if contestant.coin else 1)
    measured = _measured(contestant.name).get(contestant.arm)
    calls = runs * (
        1 if contestant.name == PLAIN else measured["calls"] if measured else USUAL_CALLS
    )
    read = FRAME + round(fmean(sizes) / 4)
    models = list(map(prices.billed_as, contestant.models))
    costs = [prices.price(model, read, REPLY) for model in models]
    known = [cost for cost in costs if cost is not None]
    tokens = calls * (read + REPLY)
    seconds = [calls * each / at_once for each in SECONDS_A_CALL]
    if prices.EMBEDDED in models:
        seconds = [tokens / rate for rate in TOKENS_A_SECOND]
    cost = calls * fmean(known) if known and known == costs else None
    return Share(contestant.label, runs, calls, tokens, cost, tuple(seconds))


@cache
def _measured(name: str) -> dict[str, dict[str, float]]:
    rows = results.read(name) if name.isidentifier() else []
    return dict(rows[0]["arms"]) if rows else {}


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
