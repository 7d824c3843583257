"""Checks a rule over its whole feature table, with no model."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import ValidationError

from pickers.display import Table, Tabular, cell
from pickers.features import Feature
from pickers.rule import UNDEFINED, Rule, is_number

Property = Callable[[Any, Any], bool]
_STAND_INS: dict[Any, list[Any]] = {
    str: ["", "text"],
    int: [0, 1, 2, 3, 5, 10, 100, 1000],
    float: [0.0, 0.1, 0.5, 0.9, 1.0, 10.0, 100.0],
}


@dataclass(frozen=True, repr=False)
class Audit(Tabular):
    """What a rule can do. `outcomes` counts the rows that give each value.

    `tie_rate` is the share of pairs of rows with equal values. When `sampled` is true only some rows
    were tried, so a rare outcome or counter-example may have been missed. Then a feature that changed no
    value is only `unproven`, and not one of the `dead_features`.
    """

    outcomes: dict[Any, int]
    dead_features: list[str]
    tie_rate: float
    rows: int
    sampled: bool
    properties: list[str]
    counter_examples: dict[str, tuple[Any, Any]]
    unproven: Sequence[str] = ()

    def check(self, *, allow_dead: Sequence[str] = ()) -> Self:
        """Raise `AssertionError` if a property fails or a feature can never change the value."""
        problems = [f"{name}: {self._verdict(name)}" for name in self.counter_examples]
        problems += [
            f"{n} never changes the value" for n in self.dead_features if n not in allow_dead
        ]
        if problems:
            raise AssertionError("\n".join(problems) + "\n(On a sample of rows.)" * self.sampled)
        return self

    def _verdict(self, name: str) -> str:
        if name not in self.counter_examples:
            return "holds on the sample" if self.sampled else "holds"
        features, value = self.counter_examples[name]
        return f"fails: {features!r} gives {value!r}"

    def _table(self) -> Table:
        values = [cell(value) for value in self.outcomes]
        shown = values if len(values) <= 16 else [*values[:8], "...", *values[-4:]]
        ranks = all(type(value) in (int, float) for value in self.outcomes)  # no route or gate does
        rows = [
            [f"reachable values ({len(values)})", ", ".join(shown)],
            *[["pairs of combinations that tie", f"{self.tie_rate:.0%}"]] * ranks,
            ["features not seen to matter, though they may", ", ".join(self.unproven)]
            if self.unproven
            else ["features that never matter", ", ".join(self.dead_features) or "none"],
            *([name, self._verdict(name)] for name in self.properties),
        ]
        extent = "a sample of" if self.sampled else "all"
        return Table(
            ["check", "result"], rows, f"Audit of {extent} {self.rows:,} feature combinations"
        )


def audit(
    features: Sequence[Feature],
    rule: Rule,
    properties: Mapping[str, Property],
    values: Mapping[str, Sequence[Any]],
    max_rows: int,
) -> Audit:
    names = [feature.name for feature in features]
    if unknown := sorted(set(values) - set(names)):
        raise ValueError(f"values names {unknown[0]!r}, which is not a feature.")
    domains = [list(values.get(f.name) or _domain(f)) for f in features]
    whole = math.prod(map(len, domains)) <= max_rows
    sampled = not whole or not all(f.options or f.name in values for f in features)
    rows = itertools.product(*domains) if whole else _sample(domains, max_rows)

    outcomes: Counter[Any] = Counter()
    counter_examples: dict[str, tuple[Any, Any]] = {}
    dead = dict(zip(names, domains, strict=True))
    for row in rows:
        given = dict(zip(names, row, strict=True))
        try:
            filled = rule.features(given)
        except ValidationError:
            continue  # the schema itself rules this row out
        try:
            value = rule.compose(filled)
            if value is None:
                raise ValueError("it returned None")
        except NotImplementedError:
            raise
        except Exception as error:
            raise ValueError(f"The composer fails on {filled!r}: {error!r}") from error
        outcomes[value] += 1
        for name, holds in properties.items():
            if name not in counter_examples and not holds(filled, value):
                counter_examples[name] = (filled, value)
        for name, domain in list(dead.items()):
            others = (rule.what_if({**given, name: option}) for option in domain)
            if any(other is not UNDEFINED and other != value for other in others):
                del dead[name]

    n = outcomes.total()
    ties = sum(math.comb(count, 2) for count in outcomes.values()) / (math.comb(n, 2) or 1)
    order = sorted(outcomes, key=float if all(map(is_number, outcomes)) else str)
    counts = {value: outcomes[value] for value in order}
    proven, unproven = ([], list(dead)) if sampled else (list(dead), [])
    return Audit(counts, proven, ties, n, sampled, list(properties), counter_examples, unproven)


def _domain(feature: Feature) -> Sequence[Any]:
    if feature.options:
        return feature.options
    if feature.bounds:
        low, high = feature.bounds
        return [feature.kind(low + (high - low) * step / 20) for step in range(21)]
    if feature.kind not in _STAND_INS:
        raise ValueError(
            f"Give {feature.name} some values to try: values={{{feature.name!r}: [...]}}."
        )
    return _STAND_INS[feature.kind]


def _sample(domains: Sequence[Sequence[Any]], size: int) -> list[tuple[Any, ...]]:
    """Even draws, and the two corners with their neighbours, where a gate of many rules opens."""
    rng = random.Random(0)
    rows = []
    for end in (0, -1):
        corner = tuple(domain[end] for domain in domains)
        for i, domain in enumerate(domains):
            rows += [(*corner[:i], option, *corner[i + 1 :]) for option in domain]
    rows += [tuple(map(rng.choice, domains)) for _ in range(size - len(rows))]
    return list({repr(row): row for row in rows}.values())
