"""Chain-of-Verification

Exported from notebooks/20_chain_of_verification.ipynb. Make changes there.
"""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from threading import Lock
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import RunnableLambda

from gallery.architectures.chain_of_verification import (
    EDITOR,
    STYLE,
    CrossCheck,
    build,
    find,
    look_up,
)
from gallery.architectures.common import Graph
from gallery.experiments import Arm, Experiment, Result
from gallery.legacy.writing import write
from gallery.models import Models
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds.town import profiles
from pickers import Judge, Picker, quote

__all__ = ["EXPERIMENT"]

REQUEST = "Write a profile of {}. Notes: {}"


def about(subject: str, archive: RetrieverLike) -> RetrieverLike:
    """The archive's search, less the results that do not name the subject."""
    return RunnableLambda(
        lambda query: [d for d in archive.invoke(query) if find(subject, d.page_content)]
    )


def request(task: profiles.Assignment) -> str:
    return REQUEST.format(task.subject, task.notes)


GROUNDED = (
    f"{STYLE} State only what the archive confirms. Where the notes differ, trust the archive."
)
GROUNDED_DRAFTS = [
    (
        REQUEST.format("Tom Reed", "Tom Reed is a native of Ripon. Tom Reed lives on Moor Gate.")
        + '\nArchive: "Vale Foods employs Tom Reed. Tom Reed rents a house on Bank Hill. '
        'Tom Reed was born in Ripon."',
        "Tom Reed works for Vale Foods. Tom Reed lives on Bank Hill. Tom Reed was born in Ripon.",
    ),
    (
        REQUEST.format("Joan Ellis", "Joan Ellis lives on Park Row. Acme Mills employs Joan Ellis.")
        + '\nArchive: "The home of Joan Ellis is on Park Row. Joan Ellis is a native of Leek. '
        'Dale Tools employs Sam Ellis."',
        "Joan Ellis lives on Park Row. Joan Ellis was born in Leek.",
    ),
]


def one_call(writer: BaseChatModel, request: str, entries: Sequence[str]) -> str:
    """A profile from the notes and the archive's entries together."""
    prompt = f"{request}\nArchive: {quote(entries)}"
    return write(writer, prompt, system=GROUNDED, examples=GROUNDED_DRAFTS, max_tokens=48)


DRAFTS = [
    (
        REQUEST.format("Tom Reed", "Tom Reed is a native of Ripon. Vale Foods employs Tom Reed."),
        "Tom Reed was born in Ripon. Tom Reed works for Vale Foods.",
    ),
    (
        REQUEST.format(
            "Amy Shaw", "The birthplace of Amy Shaw is Leek. Amy Shaw rents a house on Bank Hill."
        ),
        "Amy Shaw was born in Leek. Amy Shaw lives on Bank Hill.",
    ),
    (
        REQUEST.format("Sam Cole", "Sam Cole lives on Moor Lane. Sam Cole works for Dale Tools."),
        "Sam Cole lives on Moor Lane. Sam Cole works for Dale Tools.",
    ),
    (
        REQUEST.format(
            "Joan Ellis",
            "The home of Joan Ellis is on Park Road. Joan Ellis is on the staff of Acme.",
        ),
        "Joan Ellis lives on Park Road. Joan Ellis works for Acme.",
    ),
]

LINES = {
    "birthplace": "{} was born in {}.",
    "street": "{} lives on {}.",
    "employer": "{} works for {}.",
}
WORDINGS = [
    "{source}\nBased on that, can we conclude that {correction}?",
    "Sentence 1: {source}\nSentence 2: {correction}\nDo the two sentences mean the same?",
]


def calibrated(judge: Judge) -> Picker[CrossCheck]:
    examples = [
        (
            {"source": entry, "correction": line.format(task.subject, name)},
            {"correction_holds": said == topic},
        )
        for task in profiles.tasks(seed=1, n=8)
        for topic, name in task.filed.items()
        for entry in task.archive
        if task.subject in entry and name in entry
        for said, line in LINES.items()
    ]
    return EDITOR.calibrate(
        judge, examples, wordings={"correction_holds": WORDINGS}, cautious=False
    )


def verifier(models: Models, judge: Judge, picker: Picker[Any], retriever: RetrieverLike) -> Graph:
    """The graph, with this lesson's models and examples."""
    settings: dict[str, Any] = {"reader": models.judge, "examples": DRAFTS, "max_tokens": 48}
    return build(models.writer, judge, retriever=retriever, picker=picker, **settings)


FORM = {
    "Where was {} born?": LINES["birthplace"],
    "Where does {} live?": LINES["street"],
    "Who does {} work for?": LINES["employer"],
}


def fill_form(reader: BaseChatModel, retriever: RetrieverLike, subject: str) -> str:
    """A profile from three fixed questions, with no draft and no cross-check."""
    lines = []
    for question, line in FORM.items():
        answer, source = look_up(reader, retriever, question.format(subject))
        if source:
            lines.append(line.format(subject, answer))
    return " ".join(lines)


def arms(models: Models) -> Mapping[str, Arm[profiles.Assignment]]:
    index, indexing = cache(partial(FaissRetriever.over, embedder=models.embedder, k=3)), Lock()
    editor = calibrated(models.judge)

    def archive(task: profiles.Assignment) -> RetrieverLike:
        with indexing:  # tasks run side by side, and a town needs only one index
            return about(task.subject, index(task.archive))

    def entries(task: profiles.Assignment) -> list[str]:
        return [document.page_content for document in archive(task).invoke(task.subject)]

    def architecture(task: profiles.Assignment, judge: Judge) -> Result:
        return verifier(models, judge, editor, archive(task)).invoke({"task": request(task)})

    def done(profile: str) -> Result:
        return {"answer": profile, "status": "done"}

    return {
        "architecture": architecture,
        "baseline": lambda task, _: done(one_call(models.writer, request(task), entries(task))),
        "draft": lambda task, _: done(
            write(models.writer, request(task), system=STYLE, examples=DRAFTS, max_tokens=48)
        ),
        "form": lambda task, _: done(fill_form(models.judge, archive(task), task.subject)),
        "paste": lambda task, _: done(" ".join(entries(task))),
    }


EXPERIMENT = Experiment(
    tasks=profiles.tasks,
    arms=arms,
    check=profiles.check_profile,
    coin_flip=("verdict", "correction_holds"),
)
