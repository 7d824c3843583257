"""Episodic and semantic memory

Exported from notebooks/08_episodic_semantic_memory.ipynb. Make changes there.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from threading import Lock

from gallery.architectures.common import Graph
from gallery.architectures.episodic_semantic_memory import (
    Turn,
    build,
    fit,
    split,
)
from gallery.bench.questions import Question, check_answer, load_questions
from gallery.experiments import Arm, Experiment, Result
from gallery.legacy.self_rag import plain_rag
from gallery.models import Models
from gallery.tools.memory import Memory
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town.diaries import diary_questions
from pickers import Judge

__all__ = ["EXPERIMENT"]


def parse(line: str) -> Turn:
    """A line such as `2025-03-01 user: Hello`. The date and the role may be left out."""
    parts = re.fullmatch(r"(?:(\d{4}-\d\d-\d\d) )?(?:(user|assistant): )?(.+)", line, re.S)
    assert parts, "a line cannot be empty"
    return Turn(parts[3], parts[2] or "user", parts[1] or "")


def after_hearing(models: Models, make: Callable[[Judge, Memory], Graph]) -> Arm[Question]:
    """An arm that hears each conversation once, and puts all its questions to that memory."""
    graphs: dict[tuple[object, ...], Graph] = {}
    hearing = Lock()

    def arm(task: Question, judge: Judge) -> Result:
        # A question that also tells something would change the memory, so it gets one of its own.
        heard, key = [], (id(judge), task.passages, split(task.question)[0])
        with hearing:
            if key not in graphs:
                graph = make(judge, Memory(embedder=models.embedder))
                heard = [graph.invoke({"task": parse(line)}) for line in task.passages]
                if broken := [run for run in heard if run["status"] == "failed"]:
                    return broken[0]
                graphs[key] = graph
        result = graphs[key].invoke({"task": task.question})
        return result | {"decisions": [d for run in [*heard, result] for d in run["decisions"]]}

    return arm


def plain_arms(models: Models, budget: int, k: int) -> dict[str, Arm[Question]]:
    """Ways to answer from the turns alone. All but one show them in the order spoken."""
    indexing = Lock()

    @cache
    def index(lines: tuple[str, ...]) -> FaissRetriever:
        return FaissRetriever.over([parse(line).text for line in lines], models.embedder, k=k)

    def reading(task: Question, wanted: Iterable[int], backwards: bool = False) -> Result:
        turns = [str(parse(line)) for line in task.passages]
        kept = fit((turns[i] for i in wanted), budget)
        kept.sort(key=turns.index, reverse=backwards)
        return plain_rag(models.judge, task.question, kept)

    def recent(task: Question, judge: Judge) -> Result:
        return reading(task, reversed(range(len(task.passages))))

    def top_k(task: Question, judge: Judge, backwards: bool = False) -> Result:
        with indexing:
            retriever = index(task.passages)
        return reading(task, (int(str(d.id)) for d in retriever.invoke(task.question)), backwards)

    def everything(task: Question, judge: Judge) -> Result:
        return plain_rag(models.judge, task.question, [str(parse(t)) for t in task.passages])

    return {
        "baseline": recent,
        "top_k": top_k,
        "newest_first": partial(top_k, backwards=True),
        "everything": everything,
    }


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    def make(judge: Judge, memory: Memory) -> Graph:
        return build(models.judge, judge, memory=memory, k=3, budget=100)

    return {"architecture": after_hearing(models, make), **plain_arms(models, budget=100, k=3)}


EXPERIMENT = Experiment(
    tasks=diary_questions,
    arms=arms,
    check=check_answer,
    coin_flip=("is_stated", "is_ongoing", "is_recent", "is_about_now"),
    load=load_questions,
)
