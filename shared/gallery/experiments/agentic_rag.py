"""Agentic RAG

Exported from notebooks/23_agentic_rag.ipynb. Make changes there.
"""

from collections.abc import Callable, Mapping
from contextvars import Context
from functools import cache, partial
from threading import Lock
from typing import Any, TypeVar

from gallery.architectures.agentic_rag import NEXT_MOVE, build, mentions, next_move
from gallery.bench.questions import Question, check_answer, load_questions
from gallery.experiments import Arm, Experiment, Result
from gallery.legacy.self_rag import plain_rag
from gallery.models import Models
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town.trails import Trail, trail_questions
from pickers import Judge, Picker

__all__ = ["EXPERIMENT"]


def calibrated(models: Models) -> Picker[Any]:
    """`NEXT_MOVE`, with cut-offs fitted to the agent's own readings in a tuning town."""
    practice, examples = trail_questions(seed=1, n=36), []
    archive = FaissRetriever.over(practice[0].passages, models.embedder)
    agent = build(models.judge, models.judge, retriever=archive, gate=None)
    for task in practice:
        for decision in agent.invoke({"task": task.question}).get("decisions", []):
            if decision.ok and "supported" not in decision.skipped:
                seen = decision.inputs
                right = any(
                    mentions(seen["question"], fact.subject)
                    and mentions(seen["answer"], fact.object)
                    and mentions(seen["passage"], fact.subject)
                    and fact not in task.missing
                    for fact in task.facts
                )
                examples.append((seen, {"supported": right}))
    return NEXT_MOVE.calibrate(models.judge, examples, cautious=False) if examples else NEXT_MOVE


T = TypeVar("T")


def shared(make: Callable[..., T]) -> Callable[..., T]:
    """Tasks run side by side. What they share is made once, at first use, and charged to none."""
    cached, lock = cache(make), Lock()

    def get(*arguments: Any) -> T:
        with lock:
            return Context().run(cached, *arguments)

    return get


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    index = shared(partial(FaissRetriever.over, embedder=models.embedder))
    for_the_town = shared(partial(calibrated, models))
    trusting = NEXT_MOVE.with_composer(
        lambda e: next_move(e.model_copy(update={"supported": True}))
    )

    def agent(task: Question, judge: Judge, picker: Picker[Any] | None = None) -> Result:
        picker = picker or (for_the_town() if isinstance(task, Trail) else NEXT_MOVE)
        graph = build(models.judge, judge, retriever=index(task.passages), picker=picker, gate=None)
        return graph.invoke({"task": task.question})

    def top(k: int, task: Question, judge: Judge) -> Result:
        documents = index(task.passages).invoke(task.question, k=k)
        return plain_rag(models.judge, task.question, [d.page_content for d in documents])

    return {
        "architecture": agent,
        "baseline": partial(top, 4),
        "top_12": partial(top, 12),
        "no_judge": partial(agent, picker=trusting),
    }


EXPERIMENT = Experiment(
    tasks=trail_questions,
    arms=arms,
    check=check_answer,
    coin_flip=("supported",),
    load=load_questions,
)
