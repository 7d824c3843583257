"""How often a picker is right on labelled cases that it was not fitted on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pickers import intervals
from pickers.calibration import Calibration, fingerprint, labelled
from pickers.decision import Decision
from pickers.display import Table, Tabular, cell
from pickers.features import Feature
from pickers.prompts import Example
from pickers.rule import UNDEFINED, Rule

FAILED = "(no value)"


@dataclass(frozen=True, repr=False)
class Confusion(Tabular):
    """`counts` has each pair of a right value and the one given. A failure counts as wrong."""

    name: str
    counts: Counter[tuple[Any, Any]]

    @property
    def right(self) -> int:
        return sum(count for (truth, given), count in self.counts.items() if truth == given)

    @property
    def accuracy(self) -> float:
        return self.right / self.counts.total()

    @property
    def interval(self) -> intervals.Interval:
        return intervals.wilson(self.right, self.counts.total())

    def _table(self) -> Table:
        truths = sorted({truth for truth, _ in self.counts}, key=str)
        columns = [*truths, *sorted({given for _, given in self.counts} - {*truths}, key=str)]
        rows = []
        for truth in truths:
            row = [self.counts[truth, given] for given in columns]
            found = self.counts[truth, truth]
            rows.append(
                [truth, *row, intervals.shown(found / sum(row), intervals.wilson(found, sum(row)))]
            )
        accuracy = intervals.shown(self.accuracy, self.interval)
        title = f"{self.name}: {self.right} of {self.counts.total()} right, {accuracy}"
        return Table(
            ["right value", *(f"gave {cell(each)}" for each in columns), "found"], rows, title
        )


@dataclass(frozen=True, repr=False)
class Evaluation(Tabular):
    """`decision` is None if no example's labels are enough to say what the decision should have been."""

    features: dict[str, Confusion]
    decision: Confusion | None
    left_out: int

    def _tables(self) -> list[Table]:
        note = "Intervals are 95%."
        note += f" {self.left_out} examples that it was calibrated on are left out." * bool(
            self.left_out
        )
        note += " Label every judged feature to evaluate the decision." * (self.decision is None)
        *tables, last = (each._table() for each in [*self.features.values(), self.decision] if each)
        return [*tables, Table(last.headers, last.rows, last.title, note)]

    def explain(self) -> str:
        return "\n\n".join(map(repr, self._tables()))

    def _repr_html_(self) -> str:
        return "\n".join(table._repr_html_() for table in self._tables())


def unseen(
    features: Sequence[Feature], examples: Sequence[Example], calibration: Calibration | None
) -> dict[int, Example]:
    seen = set(calibration.fitted_on if calibration else ())
    checked = enumerate(labelled(features, examples))
    kept = {number: each for number, each in checked if fingerprint(each[0]) not in seen}
    if not any(labels for _, labels in kept.values()):
        raise ValueError(
            "Evaluation needs examples that label a judged feature, and that it was not calibrated on."
        )
    return kept


def evaluation_of(
    rule: Rule,
    decisions: Sequence[Decision[Any]],
    labels: Sequence[Mapping[str, Any]],
    left_out: int,
) -> Evaluation:
    features: dict[str, Counter[tuple[Any, Any]]] = {}
    decided: Counter[tuple[Any, Any]] = Counter()
    for decision, right in zip(decisions, labels, strict=True):
        for name, truth in right.items():
            given = decision.readings[name].value if name in decision.readings else FAILED
            features.setdefault(name, Counter())[truth, given] += 1
        # What code measured, and any words that the judge wrote before its verdict, stand as they are.
        known = {
            n: r.value
            for n, r in decision.readings.items()
            if r.source == "measured" or not r.options
        }
        values = known | dict(right)
        if (
            values.keys() == rule.schema.model_fields.keys()
            and (due := rule.what_if(values)) is not UNDEFINED
        ):
            decided[due, decision.outcome if decision.ok else FAILED] += 1
    confusions = {name: Confusion(name, counts) for name, counts in features.items()}
    return Evaluation(confusions, Confusion("The decision", decided) if decided else None, left_out)
