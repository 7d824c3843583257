"""STORM

Exported from notebooks/30_storm.ipynb. Make changes there.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from langchain_core.documents import Document

from gallery.architectures.storm import (
    FAITHFUL,
    State,
    build,
    compose,
    has_words,
)
from gallery.experiments import Arm, Experiment, Result
from gallery.experiments.agentic_rag import shared
from gallery.models import Models
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town.registry import (
    ARTICLES,
    SENTENCES,
    Commission,
    check_article,
    commissions,
)
from pickers import Judge, Picker

__all__ = ["EXPERIMENT"]


def calibrated(judge: Judge) -> Picker[Any]:
    examples = [({"source": r, "sentence": s}, {"entailed": ok}) for r, s, ok in SENTENCES]
    return FAITHFUL.calibrate(judge, examples, cautious=False)


def arms(models: Models) -> Mapping[str, Arm[Commission]]:
    index = shared(lambda texts, k: FaissRetriever.over(texts, models.embedder, k=k))
    writing: dict[str, Any] = {"picker": calibrated(models.judge), "rewrite": True}

    def about(name: str, task: Commission, k: int) -> dict[str, Document]:
        found = index(tuple(task.records), 6).invoke(name, k=k)
        return {d.page_content: d for d in found if has_words(d.page_content, name)}

    def architecture(task: Commission, judge: Judge) -> Result:
        given: dict[str, Any] = writing | {
            "retriever": index(tuple(task.records), 6),
            "related": index(ARTICLES, 4),
        }
        graph = build(models.writer, models.judge, judge, embedder=models.embedder, **given)
        return graph.invoke({"task": task.topic})

    def plain(k: int, follow: bool, task: Commission, judge: Judge) -> Result:
        found = about(task.topic, task, k)
        for name in re.findall(r"[A-Z]\w+ [A-Z]\w+", "\n".join(found)) if follow else ():
            found |= about(name, task, k)
        state = State(evidence={task.topic: list(found.values())})
        return compose(state, author=models.judge, judge=judge, **writing)

    return {
        "architecture": architecture,
        "baseline": partial(plain, 6, False),
        "top_30": partial(plain, 30, False),
        "follow_names": partial(plain, 6, True),
    }


EXPERIMENT = Experiment(
    tasks=commissions, arms=arms, check=check_article, coin_flip=("entailed", "complete")
)
