"""Debate: read the others, and answer again

Exported from notebooks/28_debate.ipynb. Make changes there.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from gallery.architectures import self_consistency
from gallery.architectures.debate import (
    build,
)
from gallery.bench.curves import curve, in_stages, tokens
from gallery.bench.questions import Question, load_questions
from gallery.experiments import Arm, Experiment, Result, written
from gallery.experiments.self_consistency import TASKS, WORKED, is_right
from gallery.models import Models
from gallery.steps.answers import gist
from pickers import Judge, SetupError, majority_vote

__all__ = ["EXPERIMENT"]

SAMPLES = 7


def voting(run: Result, ballots: Sequence[Any]) -> Result:
    """A vote on each prefix of the ballots. Samples are alike, so they share the run's tokens evenly."""
    ballots = [*ballots, *[None] * len(run["losses"])]
    votes = [majority_vote(ballots[:n], same=gist) for n in range(1, len(ballots) + 1)]
    each = tokens(run["usage"]) / len(ballots)
    stages = [(vote.value if vote.ok else None, n * each) for n, vote in enumerate(votes, 1)]
    return {**run, "answer": stages[-1][0], "stages": stages}


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    def ours(task: Question, judge: Judge, **settings: Any) -> Result:
        graph = build(models.writer, judge, examples=WORKED, **settings)
        return in_stages(graph, task.question, after="count")

    def vote(task: Question, judge: Judge, **settings: Any) -> Result:
        graph = self_consistency.build(models.writer, judge, examples=WORKED, **settings)
        run = graph.invoke({"task": task.question})
        return voting(run, run["decisions"])

    return {
        "architecture": ours,
        "baseline": partial(vote, samples=1, temperature=0.0),
        "vote": partial(vote, samples=SAMPLES),
        "no_judge": partial(ours, picker=None),
    }


def load(path: Any) -> list[Question]:
    questions = load_questions(path)
    if any(question.passages for question in questions):
        raise SetupError("The lesson's own comparison reads no passages.")
    return questions


def by_stage(task: Question, result: Result) -> dict[str, float]:
    return curve(result, lambda answer: is_right(task, {"answer": answer}), SAMPLES)


EXPERIMENT = Experiment(
    written(TASKS),
    arms,
    is_right,
    load=load,
    rival="vote",
    dataset="gsm8k",
    size=100,
    retrieves=False,
    metrics=by_stage,
)
