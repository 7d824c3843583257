"""Adaptive RAG

Exported from notebooks/26_adaptive_rag.ipynb. Make changes there.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from gallery.architectures.adaptive_rag import (
    ROUTER,
    ROUTES,
    Route,
    build,
    cheapest,
    has_description,
    strategies,
    wary,
)
from gallery.bench.questions import Question, check_answer, load_questions
from gallery.experiments import Arm, Experiment, Result
from gallery.experiments.agentic_rag import shared
from gallery.legacy.self_rag import plain_rag
from gallery.models import Models
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town.trails import Trail, mixed_questions
from pickers import Judge, Picker

__all__ = ["EXPERIMENT"]


def kind(task: Trail) -> Route:
    """The route that the question was written for."""
    return ROUTES[min(len(task.facts), 2)]


def labelled(models: Models) -> list[tuple[Trail, Route]]:
    """The questions of a tuning town, each with the cheapest route that answers it."""
    practice = mixed_questions(seed=1, n=45)
    archive = FaissRetriever.over(practice[0].passages, models.embedder)
    ways = strategies(models.judge, models.judge, archive)
    return [(t, cheapest(ways, t.question, partial(check_answer, t), kind(t))) for t in practice]


def calibrated(models: Models, labels: list[tuple[Trail, Route]]) -> Picker[Any]:
    """`ROUTER`, fitted to those questions that the rule leaves to the judge."""
    examples = [
        ({"question": task.question}, {"complexity": label})
        for task, label in labels
        if not has_description(task.question)
    ]
    return ROUTER.calibrate(models.judge, examples, cautious=False)


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    index = shared(partial(FaissRetriever.over, embedder=models.embedder))
    for_the_town = shared(lambda: wary(calibrated(models, labelled(models)), price=2))

    def adaptive(task: Question, judge: Judge) -> Result:
        town = isinstance(task, Trail)  # a task file's questions are taken to be about its passages
        options: dict[str, Any] = {"picker": for_the_town()} if town else {"always_search": True}
        graph = build(models.judge, judge, retriever=index(task.passages), **options)
        return graph.invoke({"task": task.question})

    def baseline(task: Question, judge: Judge) -> Result:
        documents = index(task.passages).invoke(task.question)
        result = plain_rag(models.judge, task.question, [d.page_content for d in documents])
        return {**result, "retrievals": 1}

    def always(route: Route, task: Question, judge: Judge) -> Result:
        return strategies(models.judge, judge, index(task.passages))[route](task.question)

    def no_router(task: Question, judge: Judge) -> Result:
        result = always("multi" if has_description(task.question) else "single", task, judge)
        if result["status"] != "abstained":
            return result
        return {**always("no_retrieval", task, judge), "retrievals": result["retrievals"]}

    return {
        "architecture": adaptive,
        "baseline": baseline,
        "never_search": partial(always, "no_retrieval"),
        "always_multi": partial(always, "multi"),
        "no_router": no_router,
    }


EXPERIMENT = Experiment(
    tasks=mixed_questions,
    arms=arms,
    check=check_answer,
    coin_flip=("complexity",),
    load=load_questions,
)
