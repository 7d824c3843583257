"""GraphRAG

Exported from notebooks/27_graph_rag.ipynb. Make changes there.
"""

from collections.abc import Mapping
from functools import partial
from threading import Lock
from typing import Any

from gallery.architectures.common import Graph
from gallery.architectures.graph_rag import build
from gallery.bench.questions import Question, check_answer, load_questions
from gallery.experiments import Arm, Experiment, Result
from gallery.experiments.agentic_rag import shared
from gallery.legacy.self_rag import plain_rag
from gallery.models import Models
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town.gazette import gazette_questions
from pickers import Judge, SetupError

__all__ = ["EXPERIMENT"]


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    reader, lock = models.judge, Lock()
    vectors = shared(partial(FaissRetriever.over, embedder=models.embedder))
    graphs: dict[tuple[tuple[str, ...], int], Graph] = {}

    def search(task: Question) -> FaissRetriever:
        if not task.passages:
            raise SetupError(f'{task.question!r} has no passages. Add "passages": ["..."].')
        return vectors(task.passages)

    def architecture(task: Question, judge: Judge) -> Result:
        ready = search(task)
        given: dict[str, Any] = {"documents": ready.documents, "embedder": models.embedder}
        with lock:  # the questions about one town share one graph, and so one index
            if (key := (task.passages, id(judge))) not in graphs:
                graphs[key] = build(reader, judge, vectors=ready, **given)
        return graphs[key].invoke({"task": task.question})

    def top(k: int, task: Question, judge: Judge) -> Result:
        found = search(task).invoke(task.question, k=k)
        return plain_rag(reader, task.question, [d.page_content for d in found])

    return {"architecture": architecture, "baseline": partial(top, 4), "top_20": partial(top, 20)}


EXPERIMENT = Experiment(
    tasks=gazette_questions,
    arms=arms,
    check=check_answer,
    coin_flip=("asks_for", "helpful"),
    load=load_questions,
)
