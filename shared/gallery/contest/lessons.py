"""A lesson's own comparison as contestants: its arms, its examples, its reader and its checker."""

import importlib
import importlib.util
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from gallery.bench import results
from gallery.bench.comparison import Comparison, Score
from gallery.bench.experiment import Experiment, Result
from gallery.bench.scorers import Grade
from gallery.bench.tasks import Task
from gallery.contest.contestant import CONTROL, Contestant
from gallery.contest.runs import Run
from gallery.contest.selecting import choose, distinct, path_of
from gallery.contest.spending import tallying
from gallery.models import Models
from gallery.models.roles import on_tape
from gallery.models.tape import Tape
from gallery.runtime.usage import Usage
from gallery.suite.catalogue import Lesson
from pickers import Decision, Judge, SetupError, coin_flip
from pickers.clients import name_of


def experiment_of(module: str) -> Experiment[Any]:
    name = f"gallery.experiments.{module}"
    if not module.isidentifier() or not importlib.util.find_spec(name):
        raise SetupError(f"{module!r} has no exported experiment. Run `gallery export`.")
    experiment: Experiment[Any] = importlib.import_module(name).EXPERIMENT
    return experiment


def lesson_tasks(
    module: str, sources: Sequence[str], split: str | None, limit: int | None
) -> list[Any]:
    experiment = experiment_of(module)
    if experiment.load is None:
        raise SetupError(
            f"{module} makes its own tasks, and reads no task file. Leave out --tasks."
        )
    tasks = [task for source in sources for task in experiment.load(path_of(source))]
    if experiment.retrieves and all(getattr(task, "passages", None) == () for task in tasks):
        raise SetupError(
            f"{', '.join(sources)} has no passages, so {module} has nothing to search. "
            'Add "passages", or give --docs or --tools.'
        )
    rows = partial(results.read, module)
    return choose(tasks, sources, split, limit, size=experiment.size, rows=rows)


def arms_of(lesson: Lesson, own_tasks: Sequence[Any], models: Models) -> list[Contestant]:
    """The arms are made at the first run, since some lessons calibrate a picker as they make them."""
    experiment, making = experiment_of(lesson.module), threading.Lock()
    names = dict.fromkeys(["architecture", "baseline", *_arm_names(lesson, experiment)])
    made = cache(partial(experiment.arms, models))

    def solve(arm: str, judge: Judge, task: Task) -> Result:
        with making, tallying():
            arms = made()
        return arms[arm](task.row["task"], judge)

    def grade(task: Task, result: Result) -> Grade:
        return Grade(float(bool(experiment.check(task.row["task"], result))))

    def with_a_coin(seen: list[Decision[Any]]) -> Contestant:
        coin = coin_flip(models.judge, seen, features=experiment.coin_flip)
        return replace(first, arm=CONTROL, solve=partial(solve, "architecture", coin))

    measure: Callable[[Any, Result], Any] = experiment.metrics or (lambda task, result: {})
    first = Contestant(
        name=lesson.module,
        arm="architecture",
        models=[models.writer, models.judge],
        writer=name_of(models.writer),
        tasks=distinct([_shown(task, number) for number, task in enumerate(own_tasks, 1)]),
        solve=partial(solve, "architecture", models.judge),
        grade=grade,
        metrics=lambda task, result: measure(task.row["task"], result),
    )
    arms = [replace(first, arm=arm, solve=partial(solve, arm, models.judge)) for arm in names]
    return [replace(arms[0], coin=with_a_coin if experiment.coin_flip else None), *arms[1:]]


def _arm_names(lesson: Lesson, experiment: Experiment[Any]) -> list[str]:
    return list(experiment.arms(on_tape(Tape(lesson.name, "replay", ledger=False))))


def _shown(task: Any, number: int) -> Task:
    question, answers = getattr(task, "question", None), getattr(task, "answers", None)
    name = str(getattr(task, "id", "") or number)
    return Task(name, question or str(task), answers, row={"task": task})


def comparison_of(runs: Sequence[Run], source: str) -> Comparison[str]:
    """The runs of one lesson on one writer, as its notebook shows them."""
    scores: dict[str, Score] = {}
    for run in runs:
        score = scores.setdefault(run.arm, Score([], [], []))
        score.results.append({"status": run.status})
        score.correct.append(bool(run.correct))
        score.usage.append(Usage(calls=run.calls, input_tokens=run.tokens or 0, output_tokens=0))
        score.measured.append(run.metrics)
    ids = [run.task for run in runs if run.arm == "architecture"]
    return Comparison(ids, scores, source, experiment_of(runs[0].name).rival)
