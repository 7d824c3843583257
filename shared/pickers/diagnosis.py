"""Finds the questions that a judge always answers alike, and those it answers at random."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from pickers import clients, cutoffs, intervals
from pickers.asking import Asker
from pickers.calibration import labelled
from pickers.coin import real
from pickers.display import Table, Tabular, cell
from pickers.errors import Undecided
from pickers.features import Feature
from pickers.inquiry import check_inputs
from pickers.jobs import Job, Together
from pickers.prompts import Example
from pickers.reading import Failure, Reading

FLAT = 0.9  # the share of one answer that makes a flat band
SHUFFLES = 400


@dataclass(frozen=True)
class Finding:
    """One question. `auc` is the chance that a right answer outranks a wrong one; 0.5 is a coin.

    `has_signal` is whether that beats 95% of shuffles of the labels. Both need labels of two kinds.
    """

    answers: dict[Any, int]
    labels: dict[Any, int]
    failed: int
    accuracy: float | None = None
    auc: float | None = None
    has_signal: bool | None = None
    interval: intervals.Interval | None = None

    @property
    def never_answered(self) -> list[Any]:
        """The labels that some example has, and that the judge never gave."""
        return [label for label, count in self.labels.items() if count and not self.answers[label]]

    @property
    def modal_share(self) -> float:
        return max(self.answers.values()) / (sum(self.answers.values()) or 1)

    @property
    def is_flat(self) -> bool:
        """Nearly always one answer, unless the labels show that this is right."""
        return self.modal_share >= FLAT and (self.accuracy or 0) < FLAT

    @property
    def advice(self) -> str:
        if not any(self.answers.values()):
            return "every call failed"
        if self.has_signal is None:
            return (
                "flat band: label some examples" if self.is_flat else "varies; signal needs labels"
            )
        if self.has_signal and self.is_flat:
            return "flat band, with signal: calibrate"
        if self.has_signal:
            missed = " or ".join(map(cell, self.never_answered))
            return f"never answers {missed}: calibrate, or reword" if missed else "works"
        return "flat band, " * self.is_flat + "no signal shown: reword, or use a stronger judge"


@dataclass(frozen=True, repr=False)
class Diagnosis(Tabular):
    judge: str
    features: dict[str, Finding]

    @property
    def flat(self) -> list[str]:
        return [name for name, finding in self.features.items() if finding.is_flat]

    @property
    def no_signal(self) -> list[str]:
        return [name for name, finding in self.features.items() if finding.has_signal is False]

    def plot(self) -> Any:
        """A matplotlib figure: a point for each question, by its sameness and by its signal."""
        import matplotlib.pyplot as plt

        size = (8, 1.2 + 0.4 * len(self.features))
        figure, (same, signal) = plt.subplots(1, 2, figsize=size, sharey=True, layout="constrained")
        for name, finding in self.features.items():
            same.barh(
                name, finding.modal_share, 0.6, color="#d55e00" if finding.is_flat else "#0072b2"
            )
            if finding.auc is None:
                signal.text(0.52, name, "needs labels", va="center")
            else:
                colour = "#0072b2" if finding.has_signal else "#d55e00"
                signal.plot([0.5, finding.auc], [name, name], "-o", markevery=[1], color=colour)
        same.axvline(FLAT, color="grey", linestyle=":")
        signal.axvline(0.5, color="grey", linestyle=":")
        same.set(xlim=(0, 1), title="Orange: a flat band", xlabel="share of the commonest answer")
        signal.set(xlim=(0, 1.03), title="Orange: no signal", xlabel="AUC (0.5 is a coin)")
        same.invert_yaxis()
        plt.close(figure)  # so that a notebook shows it once, as the cell's value
        return figure

    def _table(self) -> Table:
        rows = []
        for name, finding in self.features.items():
            answers = [f"{cell(option)} {n}" for option, n in finding.answers.items()]
            answers += [f"failed {finding.failed}"] * bool(finding.failed)
            scores = [
                intervals.shown(finding.accuracy, finding.interval),
                intervals.shown(finding.auc, None),
            ]
            rows.append([name, ", ".join(answers), *scores, finding.advice])
        headers = ["question", "answers", "balanced accuracy", "AUC", "finding"]
        return Table(headers, rows, f"Diagnosis of {self.judge}")


def diagnose(
    features: Sequence[Feature], asker: Asker, examples: Sequence[Example]
) -> Job[Diagnosis]:
    """The questions are asked just as `decide` asks them, calibration included."""
    examples = labelled(features, examples)
    judged = [feature for feature in features if not feature.measure]
    if not examples or not any(feature.labels for feature in judged):
        raise ValueError("A diagnosis needs examples, and a judged feature with options.")
    calls = []
    for number, (inputs, _) in enumerate(examples):
        check_inputs(judged, inputs, {})
        calls += [(number, asker.ask(group, inputs)) for group in asker.groups(judged, inputs)]
    answers = yield Together([job for _, job in calls])
    if all(isinstance(answer, Failure) for answer in answers):
        raise Undecided(f"Cannot diagnose: every call failed ({answers[0].reason}).")
    readings: list[dict[str, Reading]] = [{} for _ in examples]
    for (number, _), answer in zip(calls, answers, strict=True):
        readings[number] |= {} if isinstance(answer, Failure) else answer
    findings = {f.name: _finding(f, readings, examples) for f in judged if f.labels}
    return Diagnosis(clients.name_of(real(asker.judge)), findings)


def _finding(
    feature: Feature, readings: Sequence[dict[str, Reading]], examples: Sequence[Example]
) -> Finding:
    name, options = feature.name, feature.options
    read = [
        (own[name], right)
        for own, (_, right) in zip(readings, examples, strict=True)
        if name in own
    ]
    known = [(reading, right[name]) for reading, right in read if name in right]
    answers, labels = Counter(r.value for r, _ in read), Counter(label for _, label in known)
    counts = (
        {o: answers[o] for o in options},
        {o: labels[o] for o in options},
        len(examples) - len(read),
    )
    if len(labels) < 2:
        return Finding(*counts)
    given = [r.value for r, _ in known], [label for _, label in known]
    accuracy = cutoffs.balanced_accuracy(*given)
    rows = [r.probabilities or [float(r.value == option) for option in options] for r, _ in known]
    ranks = [_ranks(column) for column in zip(*rows, strict=True)]
    right = [options.index(label) for _, label in known]
    auc, rng = _auc(ranks, right), random.Random(0)
    luckier = sum(
        _auc(ranks, rng.sample(right, len(right))) >= auc - 1e-12 for _ in range(SHUFFLES)
    )
    return Finding(*counts, accuracy, auc, luckier < 0.05 * SHUFFLES, intervals.balanced(*given))


def _ranks(values: Sequence[float]) -> list[float]:
    """From 0. Equal values share their mean rank."""
    rank, below = {}, 0
    for value, count in sorted(Counter(values).items()):
        rank[value] = below + (count - 1) / 2
        below += count
    return [rank[value] for value in values]


def _auc(ranks: Sequence[Sequence[float]], right: Sequence[int]) -> float:
    """Each option against the rest, averaged."""
    areas = []
    for option, n in Counter(right).items():
        total = sum(rank for rank, r in zip(ranks[option], right, strict=True) if r == option)
        areas.append((total - math.comb(n, 2)) / (n * (len(right) - n)))
    return fmean(areas)
