"""Intervals that behave on a dozen labels."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean

Z = 1.959964
Interval = tuple[float, float]


def wilson(right: int, n: int) -> Interval:
    """Wilson's 95% interval for a share."""
    centre = (right + Z**2 / 2) / (n + Z**2)
    half = Z * math.sqrt(right * (n - right) / n + Z**2 / 4) / (n + Z**2)
    return max(0.0, centre - half), min(1.0, centre + half)


def balanced(predicted: Sequence[object], right: Sequence[object]) -> Interval:
    """For balanced accuracy, from the Wilson interval of each label (Zou and Donner's MOVER)."""
    groups = _by_label([p == r for p, r in zip(predicted, right, strict=True)], right)
    shares = [(fmean(hits), *wilson(sum(hits), len(hits))) for hits in groups]
    mean = fmean(share for share, _, _ in shares)
    below = math.hypot(*(share - low for share, low, _ in shares)) / len(shares)
    above = math.hypot(*(high - share for share, _, high in shares)) / len(shares)
    return max(0.0, mean - below), min(1.0, mean + above)


def is_a_gain(
    before: Sequence[object], after: Sequence[object], right: Sequence[object], risk: float
) -> bool:
    """Whether accuracy, and balanced accuracy too, are each shown to rise at this one-sided risk.

    A gain is estimated as by Agresti and Min, which doubts a label that has few examples.
    """
    moves = [(new == r) - (old == r) for old, new, r in zip(before, after, right, strict=True)]
    z = NormalDist().inv_cdf(1 - risk)
    return _rises([moves], z) and _rises(_by_label(moves, right), z)


def _rises(groups: Sequence[list[int]], z: float) -> bool:
    gain = variance = 0.0
    for moves in groups:
        gained, lost, n = moves.count(1) + 0.5, moves.count(-1) + 0.5, len(moves) + 2
        gain += (gained - lost) / n
        variance += (gained + lost - (gained - lost) ** 2 / n) / n**2
    return gain > z * math.sqrt(variance)


def _by_label(values: Sequence[int], right: Sequence[object]) -> list[list[int]]:
    groups = defaultdict(list)
    for value, label in zip(values, right, strict=True):
        groups[label].append(value)
    return list(groups.values())


def shown(figure: float | None, interval: Interval | None) -> str:
    if figure is None:
        return ""
    return f"{figure:.2f}" + (" ({:.2f} to {:.2f})".format(*interval) if interval else "")
