"""Graph memory

Exported from notebooks/12_graph_memory.ipynb. Make changes there.
"""

from collections.abc import Mapping
from functools import partial
from threading import Lock
from typing import Any

from gallery.architectures.common import Graph
from gallery.architectures.graph_memory import ALIAS, Relation, build
from gallery.bench.questions import Question, check_answer
from gallery.experiments import Arm, Experiment, Result
from gallery.experiments.agentic_rag import shared
from gallery.legacy.self_rag import plain_rag
from gallery.models import Models
from gallery.tools.memory import Memory
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town.hearsay import hearsay_questions, name_pairs
from pickers import Judge, Picker

__all__ = ["EXPERIMENT"]

TOWN = {
    "employer": Relation(
        "person",
        "firm",
        "someone works for a firm",
        "{o} is a firm, and it employs {s}.",
        "the employer of {s}",
    ),
    "teacher": Relation(
        "person",
        "person",
        "someone was taught by a teacher",
        "{o} taught {s}.",
        "the teacher of {s}",
    ),
    "birthplace": Relation(
        "person",
        "village",
        "someone was born in a place",
        "{s} was born in {o}.",
        "the birthplace of {s}",
    ),
    "pet": Relation(
        "person", "animal", "someone has a pet animal", "{s} has a {o}.", "the pet of {s}"
    ),
    "founder": Relation(
        "firm",
        "person",
        "a firm was founded by someone",
        "{s} was founded by {o}.",
        "the founder of {s}",
    ),
    "premises": Relation(
        "firm",
        "street",
        "a firm is located on a street",
        "{s} is located on {o}.",
        "the street address of {s}",
    ),
}


def calibrated(judge: Judge) -> Picker[Any]:
    pairs = [({"a": a, "b": b}, {"same_meaning": same}) for a, b, same in name_pairs()]
    return ALIAS.calibrate(judge, pairs, cautious=False)


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    reader, lock = models.judge, Lock()
    search = shared(partial(FaissRetriever.over, embedder=models.embedder, k=6))
    agents: dict[tuple[Any, ...], Graph] = {}

    def with_graph(picker: Picker[Any], task: Question, judge: Judge) -> Result:
        with lock:  # one agent hears each town's notes, in order, with its first question
            if (key := (task.passages, id(picker), id(judge))) not in agents:
                memory = Memory(embedder=models.embedder)
                agents[key] = build(reader, judge, memory=memory, relations=TOWN, picker=picker)
            return agents[key].invoke({"task": task.question, "notes": task.passages})

    def baseline(task: Question, judge: Judge) -> Result:
        found = search(task.passages).invoke(task.question)
        return plain_rag(reader, task.question, [d.page_content for d in found])

    return {
        "architecture": partial(with_graph, calibrated(models.judge)),
        "baseline": baseline,
        "recent": lambda task, _: plain_rag(reader, task.question, task.passages[-6:]),
        "all_notes": lambda task, _: plain_rag(reader, task.question, task.passages),
        "code_only": partial(with_graph, ALIAS.with_composer(lambda like: like.abbreviates)),
    }


EXPERIMENT = Experiment(
    tasks=hearsay_questions, arms=arms, check=check_answer, coin_flip=("same_meaning",)
)
