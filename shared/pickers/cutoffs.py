"""Fits an offset to each option's log-probability. For a boolean that is one cut-off."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

Row = Sequence[float]  # one example's probability for each option


def balanced_accuracy(predicted: Sequence[object], right: Sequence[object]) -> float:
    """The mean, over the right answers, of how often each is found. Always saying one gets chance."""
    hits = Counter(r for p, r in zip(predicted, right, strict=True) if p == r)
    return fmean(hits[answer] / count for answer, count in Counter(right).items())


def predict(rows: Sequence[Row], offsets: Sequence[float]) -> list[int]:
    shifted = ([x + offset for x, offset in zip(_logs(row), offsets, strict=True)] for row in rows)
    return [scores.index(max(scores)) for scores in shifted]


def fit(rows: Sequence[Row], right: Sequence[int]) -> list[float]:
    """Take out the judge's average lean, then move each offset only if that is more accurate."""
    logs = [_logs(row) for row in rows]
    seen = sorted(set(right))
    if len(seen) < 2:
        return [0.0] * len(logs[0])
    lean = {
        option: fmean(
            fmean(row[option] for row, r in zip(logs, right, strict=True) if r == answer)
            for answer in seen
        )
        for option in seen
    }
    offsets = [-lean.get(option, max(lean.values())) for option in range(len(logs[0]))]
    for option in seen * 2:
        offsets[option] = _best_offset(logs, right, offsets, option)
    return [round(offset - min(offsets), 4) for offset in offsets]


def folds_of(right: Sequence[int], count: int = 5) -> list[list[int]]:
    """The examples' indices, in folds that each have their share of every label."""
    order = sorted(range(len(right)), key=lambda i: right[i])
    return [order[fold::count] for fold in range(min(count, len(right)))]


def cross_predict(rows: Sequence[Row], right: Sequence[int]) -> list[int]:
    """Each example's answer, by offsets that were fitted without it."""
    predicted: dict[int, int] = {}
    for held in folds_of(right):
        kept = sorted(set(range(len(rows))) - set(held)) or held
        offsets = fit([rows[i] for i in kept], [right[i] for i in kept])
        predicted |= zip(held, predict([rows[i] for i in held], offsets), strict=True)
    return [predicted[i] for i in range(len(rows))]


def _logs(row: Row) -> list[float]:
    return [math.log(max(p, 1e-30)) for p in row]


def _best_offset(
    logs: Sequence[Row], right: Sequence[int], offsets: Sequence[float], option: int
) -> float:
    """Sweep one offset upward. Each example changes its answer once, at its own threshold."""
    sizes = Counter(right)
    steps: dict[float, float] = defaultdict(float)
    for row, answer in zip(logs, right, strict=True):
        score, rival = max((x + offsets[i], i) for i, x in enumerate(row) if i != option)
        gain = ((answer == option) - (answer == rival)) / sizes[answer]
        steps[round(score - row[option], 6)] += gain
    edges = sorted(steps)
    current = sum(steps[edge] for edge in edges if edge < offsets[option])
    totals = itertools.accumulate(steps[edge] for edge in edges)
    gaps = [
        (round(total, 9), high - low, (low + high) / 2)
        for total, (low, high) in zip(totals, itertools.pairwise(edges), strict=False)
    ]
    best, _, middle = max(gaps, default=(0, 0, 0))
    return middle if gaps and best > current + 1e-6 else offsets[option]
