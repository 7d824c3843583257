"""Cellular automata

Exported from notebooks/16_cellular_automata.ipynb. Make changes there.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import create_model

from gallery.architectures.cellular_automata import (
    SPREAD,
    Phase,
    Plot,
    alight,
    build,
    next_state,
)
from gallery.architectures.common import failed
from gallery.experiments import Arm, Experiment, Result
from gallery.models import Models
from gallery.worlds.wildfire import STEPS, Wildfire, check_forecast, vocabulary, wildfires
from pickers import Ask, Judge, Measured, Picker, make_schema

__all__ = ["EXPERIMENT"]

RULE = (
    "Dry plant matter catches fire if at least one neighbour is burning. "
    "Green plants catch fire if at least two are. Stone, metal and water never burn. "
    "A burning plot is burnt one step later, and stays burnt."
)

FORECAST = Ask(
    "Rule: {rule}\nMap: {rows}\nThe fire starts at {start}.\n"
    f"Does the fire reach {{target}} within {STEPS} steps?"
)
FORECASTER = Picker(make_schema("Forecast", {"reached": FORECAST}), lambda f: f.reached)


def one_call(task: Wildfire, judge: Judge) -> Result:
    def name(r: int, c: int) -> str:
        return f"row {r + 1}, column {c + 1} ({task.ground[r][c]})"

    rows = [f"Row {r}: {'; '.join(row)}." for r, row in enumerate(task.ground, 1)]
    places = {"start": [name(*place) for place in task.lit], "target": name(*task.target)}
    decision = FORECASTER.decide(judge, {"rule": RULE, "rows": rows, **places})
    return {"reached": decision.value, "status": "done"} if decision.ok else failed(decision.reason)


def told_the_rule(labels: Mapping[str, Phase] | None = None) -> Picker[Any]:
    """A picker whose judge applies the rule itself. `labels` renames the states that it may answer."""
    view = "A plot of {ground} is {state}. Burning neighbours: {exposure}. What is its next state?"
    field: Any = Annotated[Phase, Ask(f"{RULE}\n{view}", labels=labels)]
    return Picker(create_model("Told", next_state=field), lambda told: told.next_state)


def calibrated(judge: Judge) -> Picker[Plot]:
    examples = [({"ground": words}, {"fuel": fuel}) for words, fuel in vocabulary(seed=1).items()]
    return SPREAD.calibrate(judge, examples, cautious=False)


def fuel_by_keyword(ground: str) -> str:
    words = {word for word in ground.split() if len(word) > 3}
    table = vocabulary(seed=1)  # it begins with a dry one, which wins when nothing matches
    return table[max(table, key=lambda known: len(words & set(known.split())))]


class KeywordPlot(Plot):
    fuel: Annotated[Literal["dry", "green", "bare"], Measured(fuel_by_keyword)]


def arms(models: Models) -> Mapping[str, Arm[Wildfire]]:
    def stepping(picker: Picker[Any]) -> Arm[Wildfire]:
        def arm(task: Wildfire, judge: Judge) -> Result:
            graph = build(judge, picker=picker, max_steps=STEPS)
            result = graph.invoke({"task": alight(task.ground, task.lit)})
            r, c = task.target
            return {**result, "reached": result["answer"][r][c] != "unburnt"}

        return arm

    return {
        "architecture": stepping(calibrated(models.judge)),
        "baseline": one_call,
        "told_the_rule": stepping(told_the_rule()),
        "keywords": stepping(Picker(KeywordPlot, next_state)),
    }


EXPERIMENT = Experiment(tasks=wildfires, arms=arms, check=check_forecast, coin_flip=("fuel",))
