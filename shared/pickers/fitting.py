"""Fits a calibration to labelled examples, and makes only the changes that they support."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pickers import clients, cutoffs, intervals, prompts
from pickers.asking import Asker
from pickers.calibration import Calibration, Fit, fingerprint, labelled
from pickers.coin import real
from pickers.errors import Undecided
from pickers.features import Feature, Inputs, key
from pickers.inquiry import check_inputs
from pickers.jobs import Job, Together
from pickers.prompts import Example
from pickers.reading import Failure, Reading

MAX_DEMONSTRATIONS = 8
RISK = 0.1  # of making a change that does not help, shared among all that are tried
DEMONSTRATED = "demonstrated"


@dataclass(frozen=True)
class Change:
    """One way to ask and read a feature. `answers` has each example's, made without its own label."""

    feature: Feature
    answers: dict[int, int]
    offsets: Sequence[float] = ()


def calibrate(
    features: Sequence[Feature],
    asker: Asker,
    examples: Sequence[Example],
    wordings: Mapping[str, Sequence[str]],
    *,
    cautious: bool,
) -> Job[Calibration]:
    examples = labelled(features, examples)
    names = {name for _, right in examples for name in right}
    if not names:
        raise ValueError("Calibration needs examples that label a judged feature.")
    if unlabelled := sorted(set(wordings) - names):
        raise ValueError(f"There are wordings for {unlabelled[0]!r}, but no example labels it.")
    tried = len(names) + sum(map(len, wordings.values()))
    fitter = Fitter(features if cautious else [], asker, RISK / tried if cautious else None)
    fits = {}
    for feature in (feature for feature in features if feature.name in names):
        own = [example for example in examples if feature.name in example[1]]
        fits[feature.name] = yield from fitter.fit(feature, own, wordings.get(feature.name, ()))
    taught = {name for name, fit in fits.items() if fit.note.endswith(DEMONSTRATED)}
    shown = [(inputs, {n: right[n] for n in right if n in taught}) for inputs, right in examples]
    return Calibration(
        judge=clients.name_of(real(asker.judge)),
        method="cut-offs" if asker.scores or fitter.has_probabilities else "demonstrations",
        features=fits,
        demonstrations=[
            ({name: prompts.as_text(value) for name, value in inputs.items()}, dict(right))
            for inputs, right in _varied([example for example in shown if example[1]])
        ],
        fitted_on=sorted({fingerprint(inputs) for inputs, _ in examples}),
    )


@dataclass
class Fitter:
    """With no `risk`, the best change is made whatever the evidence. A chat judge is asked a feature
    beside its `peers`, as it will be in a decision."""

    peers: Sequence[Feature]
    asker: Asker
    risk: float | None
    has_probabilities: bool = False

    def fit(
        self, feature: Feature, examples: Sequence[Example], wordings: Sequence[str]
    ) -> Job[Fit]:
        fit = Fit(question=feature.question, options=list(feature.options), examples=len(examples))
        if not (self.asker.scores or self.risk or (wordings and feature.labels)):
            return fit.model_copy(update={"note": DEMONSTRATED})
        if not feature.labels:
            return fit.model_copy(update={"note": "nothing: it has no options"})
        right = [feature.options.index(labels[feature.name]) for _, labels in examples]
        if len(set(right)) < 2:
            return fit.model_copy(update={"note": "nothing: every example has the same label"})
        first = yield from self._read(feature, examples, [self.asker] * len(examples))
        raw, changes = _answers(feature, first), []
        for variant in [feature, *(feature.worded(w) for w in wordings if w != feature.question)]:
            changes.append(
                (
                    yield from self._change(
                        variant, examples, right, first if variant is feature else None
                    )
                )
            )
        fit.raw_score, fit.raw_interval = _scored(raw, right)
        fit.scores = {each.feature.question: _scored(each.answers, right)[0] for each in changes}
        best = max(changes, key=lambda each: fit.scores[each.feature.question])
        fit.interval = _scored(best.answers, right)[1]
        if failed := len(examples) - min(len(each.answers) for each in changes):
            fit.note = f"{failed} examples failed and were left out; "
        both = sorted(raw.keys() & best.answers.keys())
        before, after = [raw[n] for n in both], [best.answers[n] for n in both]
        if self.risk and not intervals.is_a_gain(
            before, after, [right[n] for n in both], self.risk
        ):
            fit.note += "nothing: these examples do not show a gain"
            return fit
        fit.wording = None if best.feature is feature else best.feature.question
        fit.offsets = dict(zip(map(key, feature.options), best.offsets, strict=False))
        fit.note += "reworded; " * bool(fit.wording) + _in_words(feature, best.offsets)
        return fit

    def _change(
        self,
        feature: Feature,
        examples: Sequence[Example],
        right: Sequence[int],
        known: dict[int, Reading] | None,
    ) -> Job[Change]:
        readings = known or (yield from self._read(feature, examples, [self.asker] * len(examples)))
        rows = {n: each.probabilities for n, each in readings.items() if each.probabilities}
        if 2 * len(rows) > len(readings):
            self.has_probabilities = True
            given = list(rows.values()), [right[n] for n in rows]
            answers = dict(zip(rows, cutoffs.cross_predict(*given), strict=True))
            return Change(feature, answers, cutoffs.fit(*given))
        if self.risk:  # each example is asked after demonstrations from the other folds
            askers = [self.asker] * len(examples)
            for held in cutoffs.folds_of(right):
                rest = [
                    (i, {feature.name: r[feature.name]})
                    for n, (i, r) in enumerate(examples)
                    if n not in held
                ]
                for n in held:
                    askers[n] = replace(self.asker, demonstrations=_varied(rest))
            readings = yield from self._read(feature, examples, askers)
        return Change(feature, _answers(feature, readings))

    def _read(
        self, feature: Feature, examples: Sequence[Example], askers: Sequence[Asker]
    ) -> Job[dict[int, Reading]]:
        """The reading of each example that did not fail."""
        for inputs, _ in examples:
            check_inputs([feature], inputs, {})
        pairs = zip(askers, examples, strict=True)
        answers = yield Together(
            [a.ask(self._group(feature, inputs), inputs) for a, (inputs, _) in pairs]
        )
        failures = [answer for answer in answers if isinstance(answer, Failure)]
        if 2 * len(failures) > len(examples):
            raise Undecided(
                f"Cannot calibrate {feature.name}: most calls failed ({failures[0].reason})."
            )
        return {
            n: each[feature.name] for n, each in enumerate(answers) if not isinstance(each, Failure)
        }

    def _group(self, feature: Feature, inputs: Inputs) -> list[Feature]:
        judged = [
            feature if each.name == feature.name else each
            for each in self.peers
            if not each.measure
        ]
        return next(
            (group for group in self.asker.groups(judged, inputs) if feature in group), [feature]
        )


def _answers(feature: Feature, readings: Mapping[int, Reading]) -> dict[int, int]:
    return {n: feature.options.index(reading.value) for n, reading in readings.items()}


def _scored(answers: Mapping[int, int], right: Sequence[int]) -> tuple[float, intervals.Interval]:
    given: tuple[Any, Any] = list(answers.values()), [right[n] for n in answers]
    return cutoffs.balanced_accuracy(*given), intervals.balanced(*given)


def _in_words(feature: Feature, offsets: Sequence[float]) -> str:
    if not offsets:
        return DEMONSTRATED
    if feature.options == (True, False):
        return f"true when p > {1 / (1 + math.exp(offsets[0] - offsets[1])):.3g}"
    return ", ".join(f"{o} {x:+.1f}" for o, x in zip(feature.options, offsets, strict=True))


def _varied(examples: Sequence[Example]) -> list[Example]:
    """A few examples, taking each combination of labels once before any twice."""
    seen: Counter[str] = Counter()
    turns = []
    for _, right in examples:
        seen[repr(sorted(right.items()))] += 1
        turns.append(seen[repr(sorted(right.items()))])
    order = sorted(range(len(examples)), key=turns.__getitem__)
    return [examples[i] for i in order[:MAX_DEMONSTRATIONS]]
