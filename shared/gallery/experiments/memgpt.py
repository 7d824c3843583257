"""MemGPT

Exported from notebooks/31_memgpt.ipynb. Make changes there.
"""

from collections.abc import Mapping
from typing import Any

from langchain_core.language_models import BaseChatModel

from gallery.architectures.common import Graph
from gallery.architectures.memgpt import (
    ACTOR,
    BLANK,
    WARNING,
    build,
)
from gallery.bench.questions import Question, check_answer, load_questions
from gallery.experiments import Arm, Experiment
from gallery.experiments.episodic_semantic_memory import after_hearing, plain_arms
from gallery.models import Models
from gallery.tools.memory import Memory
from gallery.worlds.town.conversations import conversation_questions
from pickers import Judge, Picker
from pickers.clients import scores_options

__all__ = ["EXPERIMENT"]

BUDGET, RESERVED = 220, 70

KEEP = [
    "The home of Ed Lowe is on Bell Street.",
    "Ivy Shaw is on the staff of Delta Works.",
    "Ed Lowe is my tailor.",
    "I was born in Ashwick.",
]
DROP = [
    "It is nice to have a cousin.",
    "I do hate going to the dentist.",
    "The wind is getting up.",
    "I really must tidy the kitchen.",
]
SUPPORTED = [  # evidence, question, draft
    ("Ed Lowe is my tailor. Delta Works employs Ed Lowe.", "Who employs my tailor?", "Delta Works"),
    ("My aunt is Ivy Shaw. Ivy Shaw owns a tame crow.", "What animal does my aunt keep?", "crow"),
    ("Ed Lowe rents a house on Bell Street.", "Where does Ed Lowe live?", "Bell Street"),
    ("Ivy Shaw is a native of Ashwick.", "Where was Ivy Shaw born?", "Ashwick"),
]
UNSUPPORTED = [
    ("Ed Lowe is my tailor.", "Which firm employs my tailor?", "Ed Lowe"),
    ("Ed Lowe works for Delta Works.", "Where does Ed Lowe live?", "Delta Works"),
    ("The home of Ivy Shaw is on Bell Street.", "Where does my tailor live?", "Bell Street"),
    ("I need a tailor. Delta Works employs Ivy Shaw.", "Who employs my tailor?", "Delta Works"),
]


def calibrated(judge: BaseChatModel) -> Picker[Any]:
    if not scores_options(judge):
        return ACTOR
    examples = [
        (BLANK | {"warning": WARNING, "message": message}, {"worth_keeping": message in KEEP})
        for message in KEEP + DROP
    ] + [
        (BLANK | {"evidence": evidence, "question": question, "draft": draft}, {"is_supported": ok})
        for ok, drafts in [(True, SUPPORTED), (False, UNSUPPORTED)]
        for evidence, question, draft in drafts
    ]
    return ACTOR.calibrate(judge, examples, cautious=False)


def arms(models: Models) -> Mapping[str, Arm[Question]]:
    picker = calibrated(models.judge)

    def make(judge: Judge, memory: Memory) -> Graph:
        return build(
            models.judge, judge, memory=memory, budget=BUDGET, reserved=RESERVED, picker=picker
        )

    plain = plain_arms(models, budget=BUDGET - 50, k=6)  # its wording and question need less room
    return {
        "architecture": after_hearing(models, make),
        "baseline": plain["baseline"],
        "top_k": plain["top_k"],
    }


EXPERIMENT = Experiment(
    tasks=conversation_questions,
    arms=arms,
    check=check_answer,
    coin_flip=("worth_keeping", "is_supported", "is_about_user"),
    load=load_questions,
)
