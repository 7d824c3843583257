"""What labelled examples taught us about one judge."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from pydantic_core import to_jsonable_python

from pickers import intervals, prompts
from pickers.decision import load
from pickers.display import Table, Tabular
from pickers.features import Feature, Inputs
from pickers.inquiry import check_inputs
from pickers.prompts import Example


class Fit(BaseModel):
    """How one feature is asked and read. `scores` has each wording's balanced accuracy.

    `interval` is that of the best.
    """

    question: str
    options: list[Any]
    wording: str | None = None
    offsets: dict[str, float] = {}
    examples: int = 0
    raw_score: float | None = None
    raw_interval: intervals.Interval | None = None
    scores: dict[str, float] = {}
    interval: intervals.Interval | None = None
    note: str = ""


class Calibration(Tabular, BaseModel):
    """Offsets for a judge with probabilities, demonstrations for one without."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    judge: str
    method: Literal["cut-offs", "demonstrations"]
    features: dict[str, Fit]
    demonstrations: list[tuple[dict[str, str], dict[str, Any]]] = []
    fitted_on: list[str] = []  # the examples' fingerprints, so that `evaluate` can leave them out

    def save(self, path: str | Path) -> None:
        draft = Path(f"{path}.draft")
        draft.write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")
        draft.replace(path)

    @classmethod
    def load(cls, path: str | Path) -> "Calibration":
        data = Path(path).read_bytes()
        return load(cls, data.decode(json.detect_encoding(data)))

    def applied_to(self, features: Sequence[Feature]) -> list[Feature]:
        """The features in their chosen wordings. Offsets hold only for the question they fit."""
        current = {f.name: (f.question, list(f.options)) for f in features}
        for name, fit in self.features.items():
            if current.get(name) != (fit.question, fit.options):
                raise ValueError(f"{name} has changed since it was calibrated. Calibrate again.")
        chosen = {name: fit.wording for name, fit in self.features.items() if fit.wording}
        return [f.worded(chosen[f.name]) if f.name in chosen else f for f in features]

    def _table(self) -> Table:
        rows = []
        for name, fit in self.features.items():
            best = max(fit.scores.values(), default=None)
            scores = [
                intervals.shown(fit.raw_score, fit.raw_interval),
                intervals.shown(best, fit.interval),
            ]
            rows.append([name, fit.examples, *scores, fit.note])
        note = "Scores are balanced accuracy, with 95% intervals; the calibrated one is cross-validated."
        if self.method == "demonstrations":
            note += (
                " This judge gives no probabilities, so it can only be shown demonstrations. "
                f"It is shown {len(self.demonstrations)}."
            )
        headers = ["feature", "examples", "raw", "calibrated", "what changed"]
        return Table(headers, rows, f"Calibration of {self.judge}", note)


def labelled(features: Sequence[Feature], examples: Sequence[Example]) -> list[Example]:
    """The examples, checked, with their labels as plain values. Measured features need none."""
    known = {feature.name: feature for feature in features}
    checked: list[Example] = []
    for number, (inputs, right) in enumerate(examples):
        right = to_jsonable_python(dict(right), fallback=lambda scalar: scalar.item())  # NumPy's
        for name, value in right.items():
            if name not in known:
                raise ValueError(
                    f"Example {number} labels {name!r}, which is not in {list(known)}."
                )
            if (options := known[name].options) and value not in options:
                raise ValueError(
                    f"Example {number}: {name} is {value!r}, not one of {list(options)}."
                )
            right[name] = options[options.index(value)] if options else value
        right = {name: value for name, value in right.items() if not known[name].measure}
        check_inputs([known[name] for name in right], inputs, {})
        checked.append((inputs, right))
    return checked


def fingerprint(inputs: Inputs) -> str:
    texts = sorted((name, prompts.as_text(value)) for name, value in inputs.items())
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:12]
