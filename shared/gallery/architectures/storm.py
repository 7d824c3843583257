"""STORM

Exported from notebooks/30_storm.ipynb. Make changes there.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import RetrieverLike
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.agentic_rag import fetch
from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.guards import not_a_label, reaching
from gallery.legacy.phrasing import CAPITAL
from gallery.legacy.self_rag import is_answer, read
from gallery.legacy.whole import write_whole
from gallery.models import ModelError
from gallery.models.errors import Unfinished
from gallery.tools.retrieval import FaissRetriever
from pickers import Ask, Decision, Judge, Measured, Picker, all_pass, normalise, quote

__all__ = ["build"]

APPARATUS = {"see also", "references", "notes", "external links", "further reading"}


def perspectives_on(topic: str, related: RetrieverLike, most: int) -> list[str]:
    """The commonest Markdown headings of the related articles, or one general perspective."""
    headings = Counter(
        heading.strip()
        for article in fetch(related, topic)
        for heading in re.findall(r"^##+ +(\S.*)", article.page_content, re.MULTILINE)
        if heading.strip().casefold() not in APPARATUS
    )
    return [heading for heading, _ in headings.most_common(most)] or ["Overview"]


class Turn(NamedTuple):
    """`answer` is None when the expert could not say. `sources` is what the expert consulted."""

    question: str
    answer: str | None
    sources: list[Document]


def briefing(topic: str, interest: str, *so_far: str) -> str:
    return f"Topic: {quote(topic)}\nInterest: {quote(interest)}\nSo far: {quote(so_far)}"


EXAMPLES = [
    (briefing("Dove Bridge", "Architect"), "Who was the architect of Dove Bridge?"),
    (
        briefing("Dove Bridge", "Architect", "Who was the architect of Dove Bridge? Tom Gray"),
        "As for Tom Gray, where did he come from?",
    ),
    (briefing("Hull Swifts", "Stadium"), "What is the stadium of Hull Swifts?"),
    (
        briefing("Hull Swifts", "Stadium", "What is the stadium of Hull Swifts? Kings Field"),
        "As for Kings Field, when did it open?",
    ),
]


def next_question(asker: BaseChatModel, topic: str, interest: str, turns: Sequence[Turn]) -> str:
    return write_whole(
        asker,
        briefing(topic, interest, *(f"{turn.question} {turn.answer}" for turn in turns)),
        system="You are interviewing an expert for an article. Ask one short, new question.",
        examples=EXAMPLES,
        start=f"As for {turns[-1].answer}," if turns else "",
        short=32,
        stop=["\n"],
    )


def has_words(text: str, name: str) -> bool:
    """Whether every word of the name is in the text, in any order."""
    return set(normalise(name).split()) <= set(normalise(text).split())


def interview(
    topic: str,
    interest: str,
    asker: BaseChatModel,
    expert: BaseChatModel,
    retriever: RetrieverLike,
    max_turns: int,
    k: int,
) -> list[Turn]:
    turns: list[Turn] = []
    bridge: str | None = topic
    while bridge and len(turns) < max_turns:
        question = next_question(asker, topic, interest, turns)
        seen = {source.page_content for turn in turns for source in turn.sources}
        fresh = [d for d in fetch(retriever, question) if d.page_content not in seen]
        sources = [d for d in fresh if has_words(d.page_content, bridge)][:k]
        reply = read(expert, question, [d.page_content for d in sources]) if sources else ""
        bridge = reply if is_answer(reply) else None
        turns.append(Turn(question, bridge, sources))
    return turns


Interviews = Mapping[str, Sequence[Turn]]
Evidence = Mapping[str, Sequence[Document]]


def allot(interviews: Interviews, embedder: Embeddings, per_section: int) -> Evidence:
    """The refined outline: each heading that has evidence, with that evidence."""
    references = {d.page_content: d for ts in interviews.values() for t in ts for d in t.sources}
    with reaching("the embedder"):
        index, bids = FaissRetriever.over(references, embedder, k=len(references)), []
    for heading, turns in interviews.items():
        if any(turn.answer for turn in turns):
            query = " ".join([heading, *(f"{t.question} {t.answer or ''}" for t in turns)])
            bids += [
                (d.metadata["similarity"], heading, d.page_content) for d in fetch(index, query)
            ]
    order, sections = list(references), {heading: list[str]() for heading in interviews}
    for _, heading, text in sorted(bids, key=lambda bid: -bid[0]):
        if len(sections[heading]) < per_section and not any(text in s for s in sections.values()):
            sections[heading].append(text)
    return {
        heading: [references[text] for text in sorted(texts, key=order.index)]
        for heading, texts in sections.items()
        if texts
    }


def adds_no_name(sentence: str, source: str) -> bool:
    """Whether the source has every number in the sentence, and each capitalised word but the first."""
    return all(
        has_words(source, word) for word in re.findall(rf"(?<= ){CAPITAL}\w+|\b\d[\d.,]*", sentence)
    )


class Support(BaseModel):
    adds_no_name: Annotated[bool, Measured(adds_no_name)]
    entailed: Annotated[
        bool,
        Ask("Premise: {source}\nHypothesis: {sentence}\nDoes the premise entail the hypothesis?"),
    ]


class Faithful(Support):
    complete: Annotated[
        bool,
        Ask("Premise: {sentence}\nHypothesis: {source}\nDoes the premise entail the hypothesis?"),
    ]


SUPPORT = Picker(Support, all_pass)  # for passages, of which a sentence may state only a part
FAITHFUL = Picker(Faithful, all_pass)  # for records of one fact


class State(Run, total=False):
    """The task is a topic. In the answer, `[n]` cites `sources[n - 1]`."""

    perspectives: list[str]
    interviews: Interviews
    evidence: Evidence
    sources: list[Document]


def survey(state: State, *, related: RetrieverLike, most: int) -> Update:
    if not normalise(state["task"]):
        raise ValueError("The topic is blank.")
    return {"perspectives": perspectives_on(state["task"], related, most)}


def research(state: State, **given: Any) -> Update:
    return {"interviews": {p: interview(state["task"], p, **given) for p in state["perspectives"]}}


def outline(state: State, *, embedder: Embeddings, per_section: int) -> Update:
    return {"evidence": allot(state["interviews"], embedder, per_section)}


def guarded(state: State, *, work: Callable[[State], Update]) -> Update:
    try:
        return {"answer": None, "sources": []} | work(state)
    except ModelError as error:
        return {"answer": None, "sources": []} | failed(error)


WORDINGS = (
    "Write one sentence that states this record:",
    "Generate a sentence that describes the following data:",
)


def try_sentences(
    source: str, author: BaseChatModel, judge: Judge, picker: Picker[Any], rewrite: bool
) -> list[Decision[Any]]:
    """The verdict on each sentence that was written from a source. Only the last can have passed."""
    verdicts: list[Decision[Any]] = []
    for wording in WORDINGS if rewrite else WORDINGS[:1]:
        reply = write_whole(author, f"{wording} {quote(source)}", short=80)
        sentence = " ".join(re.sub(r"\[[\d, ]*\]", "", reply).split()).lstrip(
            "# "
        )  # only code cites
        if sentence and all(sentence != earlier.inputs["sentence"] for earlier in verdicts):
            verdicts.append(picker.decide(judge, {"source": source, "sentence": sentence}))
            if not verdicts[-1].ok or not_a_label(verdicts[-1].value):
                break
    return verdicts


def compose(
    state: State, *, author: BaseChatModel, judge: Judge, picker: Picker[Any], rewrite: bool
) -> Update:
    sections, sources, decisions = [], list[Document](), list[Decision[Any]]()
    unfinished = []
    for heading, documents in state["evidence"].items():
        lines = []
        for document in documents:
            try:
                verdicts = try_sentences(document.page_content, author, judge, picker, rewrite)
            except Unfinished as error:
                unfinished.append(error)
                continue
            for verdict in verdicts:
                decisions.append(verdict)
                if verdict.ok and verdict.value:
                    sources.append(document)
                    lines.append(f"{verdict.inputs['sentence']} [{len(sources)}]")
        if lines:
            sections.append(f"## {heading}\n{' '.join(lines)}")
    update = {"answer": "\n\n".join(sections) or None, "sources": sources, "decisions": decisions}
    if unjudged := [decision for decision in decisions if not decision.ok]:
        return update | failed(f"a sentence could not be judged: {unjudged[0].reason}")
    if unfinished:
        return update | failed(f"a sentence was not finished: {unfinished[0]}")
    return update | {"status": "done" if sections else "abstained"}


def build(
    asker: BaseChatModel,
    author: BaseChatModel,
    judge: Judge,
    *,
    retriever: RetrieverLike,
    related: RetrieverLike,
    embedder: Embeddings,
    perspectives: int = 4,
    max_turns: int = 2,
    k: int = 2,
    per_section: int = 3,
    picker: Picker[Any] = SUPPORT,
    rewrite: bool = False,
) -> Graph:
    """A cited article from `retriever`'s passages, shaped by the Markdown articles `related` finds.

    `asker` interviews. `author` is the expert, reading `k` passages a turn, and writes the sentences.
    `picker` passes or fails a `sentence` with its `source`. With `rewrite`, one that fails is
    written once more.
    """
    if min(perspectives, max_turns, k, per_section) < 1:
        raise ValueError("perspectives, max_turns, k and per_section must each be at least 1.")
    talk: dict[str, Any] = {
        "asker": asker,
        "expert": author,
        "retriever": retriever,
        "max_turns": max_turns,
        "k": k,
    }
    steps: dict[str, Callable[..., Update]] = {
        "survey": partial(survey, related=related, most=perspectives),
        "interview": partial(research, **talk),
        "outline": partial(outline, embedder=embedder, per_section=per_section),
        "write": partial(compose, author=author, judge=judge, picker=picker, rewrite=rewrite),
    }
    graph = StateGraph(State, input_schema=Input)
    graph.add_edge(START, "survey")
    for (name, step), following in zip(steps.items(), [*steps, END][1:], strict=True):
        graph.add_node(name, node(guarded, work=step))
        routes: dict[Any, str] = {False: following, True: END}
        graph.add_conditional_edges(name, lambda state: "status" in state, routes)
    return bounded(graph.compile(), steps=len(steps) + 1)
