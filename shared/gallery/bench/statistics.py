"""Intervals and tests that behave on thirty tasks."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist

from pickers.intervals import Interval, Z

ALPHA = 0.05


def paired(ours: Sequence[bool], theirs: Sequence[bool], z: float = Z) -> Interval:
    """Agresti and Min's interval for the difference of two shares on the same tasks."""
    gained, lost = (count + 0.5 for count in disagreements(ours, theirs))
    n = len(ours) + 2
    half = z * math.sqrt(gained + lost - (gained - lost) ** 2 / n) / n
    return max(-1.0, (gained - lost) / n - half), min(1.0, (gained - lost) / n + half)


def disagreements(ours: Sequence[bool], theirs: Sequence[bool]) -> tuple[int, int]:
    """The tasks that only the first got right, and those that only the second did."""
    pairs = Counter(zip(ours, theirs, strict=True))
    return pairs[True, False], pairs[False, True]


def sign_test(gained: int, lost: int) -> float:
    """The chance of so large a lead between equals: McNemar's exact test, on one side."""
    tosses, ways, term = gained + lost, 0, 1
    for fewer in range(lost + 1):
        ways, term = ways + term, term * (tosses - fewer) // (fewer + 1)
    return float(ways / 2**tosses)


def level_among(contestants: int) -> float:
    """The level for one test. Any contestant might have come out ahead of any other (Bonferroni)."""
    return ALPHA / max(2, contestants * (contestants - 1))


def lead(ours: Sequence[bool], theirs: Sequence[bool], level: float) -> Interval:
    """The paired interval at this one-sided level. It excludes zero only if the exact test agrees."""
    low, high = paired(ours, theirs, NormalDist().inv_cdf(1 - level))
    gained, lost = disagreements(ours, theirs)
    if (low > 0 or high < 0) and sign_test(max(gained, lost), min(gained, lost)) > level:
        return min(low, 0.0), max(high, 0.0)
    return low, high


def tasks_needed(gap: float, disagreeing: float, level: float) -> int:
    """How many tasks show a true gap four times in five (Connor 1987). Both are shares of the tasks."""
    share, normal = max(gap, disagreeing), NormalDist()
    spread = normal.inv_cdf(1 - level) * share**0.5 + normal.inv_cdf(0.8) * (share - gap**2) ** 0.5
    return math.ceil(float(spread / gap) ** 2)
