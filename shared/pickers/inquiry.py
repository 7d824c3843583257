"""Gathers the features of one candidate: all of them, or only those that can still matter."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_core import to_jsonable_python

from pickers import clients, prompts
from pickers.asking import Answers, Asker
from pickers.coin import real
from pickers.decision import Decision
from pickers.features import Feature, Inputs
from pickers.jobs import Job, Together
from pickers.reading import Failure, Reading
from pickers.rule import UNDEFINED, Rule, is_number, only_value

SHADOW_QUESTION = "How good is this overall, from 1 (worst) to 5 (best)?"


def check_inputs(features: Sequence[Feature], inputs: Inputs, context: Inputs) -> None:
    if not isinstance(inputs, Mapping):
        raise TypeError(
            f'Inputs are a mapping, as in {{"text": ...}}, not {type(inputs).__name__}.'
        )
    if both := sorted(set(inputs) & set(context)):
        raise ValueError(f"{both[0]!r} is in both inputs and context. Keep it in one.")
    for feature in features:
        needs = (
            feature.measure.needs if feature.measure else [*feature.slots, *(feature.reads or ())]
        )
        given = {**inputs, **context} if feature.measure else inputs
        if missing := [name for name in needs if name not in given]:
            raise ValueError(
                f"{feature.name} needs the input {missing[0]!r}, but got {list(given)}."
            )


@dataclass
class Inquiry:
    features: Sequence[Feature]
    rule: Rule
    asker: Asker | None
    inputs: Inputs
    context: Inputs
    abstain_below: float | None = None
    readings: dict[str, Reading] = field(default_factory=dict)
    failure: Failure | None = None
    shadow: Reading | None = None
    possible: dict[tuple[Any, ...], Any] | None = None  # the value under each set of open answers

    def __post_init__(self) -> None:
        check_inputs(self.features, self.inputs, self.context)
        for feature in self.features:
            if feature.measure:
                value = to_jsonable_python(
                    feature.measure({**self.inputs, **self.context}), fallback=_plain
                )
                self._note(
                    feature.name,
                    Reading(source="measured", value=value, options=list(feature.options)),
                )
            elif len(feature.options) == 1:
                self._note(feature.name, Reading(source="measured", value=feature.options[0]))

    @property
    def unasked(self) -> list[Feature]:
        return [] if self.failure else [f for f in self.features if f.name not in self.readings]

    @property
    def has_probabilities(self) -> bool:
        is_known = bool(self.asker and self.asker.scores)
        return is_known or any(reading.probabilities for reading in self.readings.values())

    def ask_all(self) -> Job[None]:
        if self.asker:
            groups = self.asker.groups(self.unasked, self.inputs)
            for answers in (yield Together([self.asker.ask(g, self.inputs) for g in groups])):
                self._take(answers)

    def ask_shadow(self, question: str) -> Job[None]:
        """In a call of its own, so that the score and the features cannot colour each other."""
        if self.asker:
            levels = {str(level): level for level in range(1, 6)}
            score = Feature("score", int, question, options=(1, 2, 3, 4, 5), labels=levels)
            asker = replace(self.asker, judge=real(self.asker.judge), offsets={}, demonstrations=())
            answers = yield from asker.ask([score], self.inputs)
            self.shadow = None if isinstance(answers, Failure) else answers["score"]

    def survey(self) -> None:
        """Work out which values are still possible."""
        known = {name: reading.value for name, reading in self.readings.items()}
        options = {feature.name: feature.options for feature in self.unasked}
        self.possible = None if self.failure else self.rule.table(known, options)

    @property
    def is_settled(self) -> bool:
        return not self.unasked or only_value(self.possible) is not UNDEFINED

    @property
    def ceiling(self) -> float:
        """The highest value still possible."""
        if self.failure:
            return -math.inf
        values = list((self.possible or {}).values())
        return max(values) if values and all(map(is_number, values)) else math.inf

    def ask_next(self) -> Job[None]:
        """Ask the question that can move the value most, with any that share its call."""
        assert self.asker
        swings = {feature.name: self._swing(i) for i, feature in enumerate(self.unasked)}
        live = [feature for feature in self.unasked if swings[feature.name]] or self.unasked
        groups = self.asker.groups(live, self.inputs)
        group = max(groups, key=lambda group: max(swings[feature.name] for feature in group))
        self._take((yield from self.asker.ask(group, self.inputs)))
        self.survey()

    def ask_until_settled(self) -> Job[None]:
        self.survey()
        while not self.is_settled:
            yield from self.ask_next()

    def decision(self) -> Decision[Any]:
        skipped = {f.name: Reading(source="skipped", options=list(f.options)) for f in self.unasked}
        readings = self.readings | skipped
        decision: Decision[Any] = Decision(
            picker=self.rule.schema.__name__,
            judge=clients.name_of(real(self.asker.judge)) if self.asker else None,
            inputs={name: prompts.as_text(value) for name, value in self.inputs.items()},
            readings={f.name: readings[f.name] for f in self.features if f.name in readings},
            failure=self.failure,
            shadow_reading=self.shadow,
        )
        return decision.composed(self.rule)

    def _swing(self, column: int) -> float:
        if self.possible is None:
            return 1.0
        first: dict[tuple[Any, ...], Any] = {}
        swing = 0.0
        for row, value in self.possible.items():
            other = first.setdefault(row[:column] + row[column + 1 :], value)
            if other != value:
                numbers = is_number(other) and is_number(value)
                swing = max(swing, abs(other - value) if numbers else 1.0)
        return swing

    def _take(self, answers: Answers) -> None:
        if isinstance(answers, Failure):
            self.failure = self.failure or answers
            return
        for name, reading in answers.items():
            self._note(name, reading)

    def _note(self, name: str, reading: Reading) -> None:
        if (
            reading.source == "measured"
            and reading.options
            and reading.value not in reading.options
        ):
            raise TypeError(
                f"{name} was measured as {reading.value!r}, not one of {reading.options}."
            )
        self.readings[name] = reading
        if reading.probability is not None and reading.probability < (self.abstain_below or 0):
            reason = f"the judge is unsure of {name} (p = {reading.probability:.2f})"
            self.failure = self.failure or Failure(kind="unsure", reason=reason)
        is_chosen = reading.source == "judged" and reading.options
        if self.abstain_below and is_chosen and reading.probability is None:
            warnings.warn(
                f"This judge gave no probabilities for {name}, so abstain_below has no effect.",
                stacklevel=1,
            )


def _plain(value: Any) -> Any:
    """NumPy's scalars as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A measured value must be plain data, not {type(value).__name__}.")


def race(inquiries: Sequence[Inquiry], *, by_probabilities: bool) -> Job[None]:
    """Ask only what can change the winner: always about the candidate with the highest ceiling."""
    for inquiry in inquiries:
        inquiry.survey()
    undecided_by_code = [not inquiry.is_settled for inquiry in inquiries]
    while True:
        top = max((inquiry.ceiling for inquiry in inquiries), default=0)
        leaders = [inquiry for inquiry in inquiries if inquiry.ceiling == top]
        if unsettled := [inquiry for inquiry in leaders if not inquiry.is_settled]:
            yield from unsettled[0].ask_next()
            continue
        # A tie is broken by expected value, which every feature has a part in.
        weighed = by_probabilities and any(inquiry.has_probabilities for inquiry in inquiries)
        tied = [
            inquiry
            for inquiry, undecided in zip(inquiries, undecided_by_code, strict=True)
            if weighed and len(leaders) > 1 and inquiry.ceiling == top
            if undecided and inquiry.unasked
        ]
        if not tied:
            return
        yield Together([inquiry.ask_all() for inquiry in tied])
        for inquiry in tied:
            inquiry.survey()
