"""How often calibration leaves a picker worse, by simulation: `python -m benchmarks.calibration_risk`.

A simulated judge's log-odds are its signal, its lean and normal noise. A picker has one feature or
three, and passes a case when all are true. Each is fitted on a few labels, and its true accuracy is
then worked out exactly. Worse means by over a point, on the decision or on any feature.
"""

import argparse
import itertools
import math
import random
from collections import Counter
from dataclasses import dataclass
from statistics import NormalDist

from pickers import cutoffs, fitting, intervals
from pickers.display import Table

SIGNALS, LEANS, RATES = (0, 1, 2, 4), (-2.5, -1, 0, 1.5), (0.2, 0.5, 0.8)
SIZES, FEATURES = (10, 20, 50), (1, 3)
POINT = 0.01


@dataclass(frozen=True)
class Question:
    """`signal` is how far apart true and false cases lie, in deviations. `rate` is the share that is true."""

    signal: float
    lean: float
    rate: float

    def draw(self, rng: random.Random) -> tuple[list[float], int]:
        is_true = rng.random() < self.rate
        yes = 1 / (1 + math.exp(-rng.gauss(self.lean + self.signal * (is_true - 0.5))))
        return [yes, 1 - yes], int(not is_true)

    def passes(self, offset: float, *, is_true: bool) -> float:
        return NormalDist().cdf(self.lean + offset + self.signal * (is_true - 0.5))


def accuracy(question: Question, offsets: list[float]) -> float:
    """Of the decision that all are true, for as many such questions as there are offsets."""
    rate = question.rate
    true = [rate * question.passes(offset, is_true=True) for offset in offsets]
    false = [(1 - rate) * question.passes(offset, is_true=False) for offset in offsets]
    hit, passed = math.prod(true), math.prod(map(sum, zip(true, false, strict=True)))
    return 1 - (passed - hit) - (rate ** len(offsets) - hit)


def fitted(question: Question, size: int, rng: random.Random) -> dict[int, float]:
    """The default's offset, by the number of features in the picker. Under 0, that of `cautious=False`."""
    rows, right = map(list, zip(*(question.draw(rng) for _ in range(size)), strict=True))
    yes, no = cutoffs.fit(rows, right)
    before, after = cutoffs.predict(rows, [0, 0]), cutoffs.cross_predict(rows, right)
    kept = {n: intervals.is_a_gain(before, after, right, fitting.RISK / n) for n in FEATURES}
    return {n: (yes - no) * is_kept for n, is_kept in (kept | {0: True}).items()}


def outcome(question: Question, offsets: list[float]) -> str:
    parts = [offsets, *([offset] for offset in offsets)]
    gains = [accuracy(question, each) - accuracy(question, [0] * len(each)) for each in parts]
    return "worse" if min(gains) < -POINT else "better" if gains[0] > POINT else "same"


def shares(question: Question, size: int, trials: int) -> Counter[tuple[int, str]]:
    """By the number of features, and the outcome. A picker of three takes three fits in a row."""
    rng, found = random.Random(size), Counter[tuple[int, str]]()
    fits = [fitted(question, size, rng) for _ in range(trials)]
    for start, n in itertools.product(range(trials), FEATURES):
        own = [fits[start - back] for back in range(n)]
        found[n, outcome(question, [each[n] for each in own])] += 1
        found[n, f"eager {outcome(question, [each[0] for each in own])}"] += 1
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100, help="for each kind of question")
    trials, rows = parser.parse_args().trials, []
    names = ["worse", "better", "eager worse", "eager better"]
    for size in SIZES:
        kinds = itertools.product(SIGNALS, LEANS, RATES)
        found = [shares(Question(*kind), size, trials) for kind in kinds]
        for n in FEATURES:
            means = [sum(each[n, name] for each in found) / len(found) / trials for name in names]
            worst = max(each[n, "worse"] for each in found) / trials
            rows.append([size, n, *(f"{share:.1%}" for share in [worst, *means])])
    print(Table(["labels", "features", "worse, for the worst kind", *names], rows))


if __name__ == "__main__":
    main()
