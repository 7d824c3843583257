"""Tree of Thoughts

Exported from notebooks/09_tree_of_thoughts.ipynb. Make changes there.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gallery.architectures import self_consistency
from gallery.architectures.tree_of_thoughts import build
from gallery.bench.curves import curve
from gallery.bench.questions import Question
from gallery.experiments import Arm, Experiment, Result, debate, written
from gallery.experiments.self_consistency import TASKS, WORKED, is_right
from gallery.files import read_records
from gallery.models import Models
from gallery.steps.answers import final_answer
from gallery.worlds import game24
from gallery.worlds.arithmetic import adds_up
from pickers import Judge

__all__ = ["EXPERIMENT"]


def sums_are_right(task: str, thoughts: Sequence[str]) -> bool:
    return adds_up(thoughts[-1])


Problem = Question | game24.Puzzle
MOVES = {
    (2, 5, 7, 9): "5 * 7 = 35 (left: 2 9 35)\n35 - 9 = 26 (left: 2 26)\n26 - 2 = 24 (left: 24)\n"
    "Answer: 5 * 7 - 9 - 2",
    (1, 3, 7, 9): "7 + 1 = 8 (left: 3 8 9)\n9 / 3 = 3 (left: 3 8)\n8 * 3 = 24 (left: 24)\n"
    "Answer: (7 + 1) * (9 / 3)",
}
PLAYED = [(game24.Puzzle(numbers).question, moves) for numbers, moves in MOVES.items()]


def rules_of(task: Problem) -> dict[str, Any]:
    if isinstance(task, Question):
        return {"examples": WORKED, "check": sums_are_right}
    return {
        "examples": PLAYED,
        "check": lambda _, thoughts: task.is_legal(thoughts),
        "same": lambda _, thoughts: task.left(thoughts),
    }


def load(path: Path) -> Sequence[Problem]:
    records = list(read_records(path)) if path.suffix == ".jsonl" else []
    if records and "numbers" in records[0][1]:
        return [game24.from_record(place, record) for place, record in records]
    return debate.load(path)


def is_solved(task: Problem, result: Result) -> bool:
    return is_right(task, result) if isinstance(task, Question) else task.is_right(result["answer"])


def arms(models: Models) -> Mapping[str, Arm[Problem]]:
    def ours(task: Problem, judge: Judge, **settings: Any) -> Result:
        graph = build(model=models.writer, judge=judge, **rules_of(task), **settings)
        return graph.invoke({"task": task.question})

    def vote(task: Problem, judge: Judge, **settings: Any) -> Result:
        rules = rules_of(task)
        settings |= {"examples": rules["examples"], "picker": None}
        run = self_consistency.build(models.writer, **settings).invoke({"task": task.question})
        is_sound = partial(rules["check"], task.question)
        return debate.voting(
            run, [final_answer(p) if is_sound([p]) else None for p in run["paths"]]
        )

    return {
        "architecture": ours,
        "baseline": partial(vote, samples=1, temperature=0.0),
        "vote": partial(vote, samples=debate.SAMPLES),
        "no_judge": partial(ours, picker=None),
    }


def by_stage(task: Problem, result: Result) -> dict[str, float]:
    return curve(result, lambda answer: is_solved(task, {"answer": answer}), debate.SAMPLES)


EXPERIMENT = Experiment(
    written(TASKS),
    arms,
    is_solved,
    load=load,
    rival="vote",
    dataset="gsm8k",
    size=100,
    retrieves=False,
    metrics=by_stage,
)
