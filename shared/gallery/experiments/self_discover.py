"""Self-Discover

Exported from notebooks/19_self_discover.ipynb. Make changes there.
"""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel

from gallery.architectures.common import Graph, failed
from gallery.architectures.self_discover import ask, build, distinct, masked
from gallery.bench.questions import check_answer
from gallery.experiments import Arm, Experiment, Result
from gallery.models import Models
from gallery.worlds.town.families import ROUTES, Problem, two_steps
from pickers import Ask, Judge, Picker, coin_flip

__all__ = ["EXPERIMENT"]

ANSWER_TYPES = {"date": 1, "list": 2, "person": 3, "place": 4, "comparison": 5, "number": 6}
ANSWER_TYPES |= {"assumption": 7, "risk": 8, "occupation": 10, "product": 11}


class Kinds(BaseModel):
    """The indices of two modules, each asked for by what it finds."""

    first: Annotated[
        Literal[3, 9],
        Ask(
            "Question: {examples}\nWhat is the subject of this question?",
            labels={"person": 3, "organisation": 9},
        ),
    ]
    last: Annotated[
        Literal[1, 2, 3, 4, 5, 6, 7, 8, 10, 11],
        Ask(
            "Question: {examples}\nWhat type of thing is the answer to the question?",
            labels=ANSWER_TYPES,
        ),
    ]


EXAMPLES = two_steps(seed=1, n=len(ROUTES))  # one problem of each family


def calibrated(judge: Judge) -> Picker[Kinds]:
    examples = [
        ({"examples": [masked(p.question)]}, {"first": 9 if "employer" in p.family else 3})
        for p in two_steps(seed=1, n=3 * len(ROUTES))
        if p.family in ROUTES[:4]
    ]
    return Picker(Kinds, distinct).calibrate(judge, examples, cautious=False)


def discover(graph: Graph) -> dict[str, Result]:
    """One run for each family. Discovery is shown the example's question and nothing else."""
    return {p.family: graph.invoke({"task": p.text, "examples": [p.question]}) for p in EXAMPLES}


LOOK_UPS = {
    "founder": "Who founded {}?",
    "employer": "Which firm does {} work for?",
    "teacher": "Who taught {}?",
    "street": "Which street does {} live on?",
    "product": "What does {} make?",
    "trade": "What is the trade of {}?",
    "opened": "In which year did {} open?",
    "birthplace": "Where was {} born?",
    "pet": "What animal does {} keep?",
    "premises": "On which street is {} based?",
}


def supplied(family: str) -> Result:
    first, last = family.split("-")
    return {"structure": [LOOK_UPS[first].format("X"), LOOK_UPS[last].format(f"this {first}")]}


def arms(models: Models) -> Mapping[str, Arm[Problem]]:
    picker = calibrated(models.judge)
    graph = build(models.writer, models.judge, models.judge, picker=picker)
    guessing = build(models.writer, models.judge, coin_flip(models.judge, []), picker=picker)

    def following(runs: Mapping[str, Result]) -> Arm[Problem]:
        def arm(task: Problem, judge: Judge) -> Result:
            run = runs[task.family]
            if "structure" not in run:
                return {"answer": None} | failed(run["error"])
            return graph.invoke({"task": task.text, "structure": run["structure"]})

        return arm

    def baseline(task: Problem, judge: Judge) -> Result:
        return {"answer": ask(models.judge, task.text), "status": "done"}

    return {
        "architecture": following(discover(graph)),
        "baseline": baseline,
        "coin_flip": following(discover(guessing)),
        "supplied": following({family: supplied(family) for family in ROUTES}),
    }


EXPERIMENT = Experiment(tasks=two_steps, arms=arms, check=check_answer)
