"""Corrective RAG

Exported from notebooks/24_corrective_rag.ipynb. Make changes there.
"""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, get_args

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import RetrieverLike
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.agentic_rag import fetch, read_and_cite, tidy, words
from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.guards import one_of
from gallery.legacy.phrasing import CAPITAL
from gallery.legacy.self_rag import is_answer
from gallery.legacy.whole import limit_for
from gallery.models import ModelError
from pickers import Ask, Decision, Judge, Measured, Picker, Undecided, route_on_counts

__all__ = ["build"]

SMALL_WORDS = (
    "a an the of in on at to for by with from and or is are was were be do does did has have had "
    "can could i we you my our it its this that s who what which where when why how"
)


def keywords(question: str) -> str:
    """The question as one would type it into a search engine."""
    small = SMALL_WORDS.split()
    return " ".join(word for word in words(question) if word not in small) or question


def shares_keywords(question: str, passage: str) -> bool:
    wanted = set(words(keywords(question)))
    return 2 * len(wanted.intersection(words(passage))) >= len(wanted)


class Relevance(BaseModel):
    """How one passage stands to the question."""

    on_topic: Annotated[bool, Measured(shares_keywords)]
    answers: Annotated[
        bool, Ask("Does the passage {passage} provide a valid answer to the question {question}?")
    ]


Grade = Literal["relevant", "ambiguous", "irrelevant"]


def grade(r: Relevance) -> Grade:
    if r.on_topic and r.answers:
        return "relevant"
    return "ambiguous" if r.on_topic or r.answers else "irrelevant"


GRADER = Picker(Relevance, grade)

BREAK = re.compile(
    rf"(?<=[.!?])(?<!\b{CAPITAL}\.)(?<!\b(?:Dr|Mr|Ms|St)\.)\s+(?![a-z])"  # after a sentence
    r"|\n\s*\n|\n(?=\s*[-*|] )"  # before a paragraph, a list item or a table's row
)


def split(text: str) -> list[str]:
    return [" ".join(strip.split()) for strip in BREAK.split(text) if strip.strip()]


Action = Literal["correct", "ambiguous", "incorrect"]


def action_for(grades: Sequence[Decision[Any] | str]) -> Action:
    """Raises `Undecided` if a document that could not be graded might have changed the action."""
    needs: dict[Action, dict[str, int]] = {
        "correct": {"relevant": 1},
        "ambiguous": {"ambiguous": 1},
    }
    return route_on_counts(grades, needs, otherwise="incorrect")


class State(Run, total=False):
    """`grades[i]` is of `documents[i]`. Each of `strips` is a source, its text, and whether kept."""

    documents: list[Document]
    grades: list[Decision[Any]]
    action: Action
    query: str
    pages: list[Document]
    strips: list[tuple[Document, str, bool]]
    sources: list[Document]


def evaluate(
    state: State, *, judge: Judge, picker: Picker[Any], retriever: RetrieverLike, k: int
) -> Update:
    question = tidy(state["task"])
    update: Update = {"answer": None, "sources": [], "pages": [], "strips": []}
    try:
        documents = fetch(retriever, question, k)
        passages = [{"question": question, "passage": d.page_content} for d in documents]
        grades = picker.decide_many(judge, passages)
        for mark in grades:
            if mark.ok:
                one_of(mark.value, get_args(Grade))
        update |= {"documents": documents, "grades": grades, "decisions": grades}
        return update | {"action": action_for(grades)}
    except (ModelError, Undecided) as error:
        return update | failed(error)


def search_web(
    state: State, *, web: RetrieverLike | None, rewrite: Callable[[str], str], k: int
) -> Update:
    if web is None:
        return {}
    try:
        query = rewrite(state["task"])
        return {"query": query, "pages": fetch(web, query, k)}
    except ModelError as error:
        return failed(error)


def refine(
    state: State, *, judge: Judge, picker: Picker[Any], strips_of: Callable[[str], list[str]]
) -> Update:
    graded = zip(state["documents"], state["grades"], strict=True)
    wanted = "relevant" if state["action"] == "correct" else "ambiguous"
    own = [document for document, mark in graded if mark.ok and mark.value == wanted]
    cut = [(d, strip) for d in own + state["pages"] for strip in strips_of(d.page_content)]
    verdicts = picker.with_composer(lambda r: r.answers).decide_many(
        judge, [{"question": state["task"], "passage": strip} for _, strip in cut]
    )
    if unjudged := [verdict for verdict in verdicts if not verdict.ok]:
        return failed(f"a strip could not be judged: {unjudged[0].reason}") | {
            "decisions": verdicts
        }
    strips = [(d, strip, v.value) for (d, strip), v in zip(cut, verdicts, strict=True)]
    return {"strips": strips, "decisions": verdicts}


def generate(state: State, *, reader: BaseChatModel, max_tokens: int) -> Update:
    kept = [(source, Document(strip)) for source, strip, keep in state["strips"] if keep]
    try:
        answer, used = read_and_cite(reader, state["task"], [s for _, s in kept], max_tokens)
    except ModelError as error:
        return failed(error)
    if not is_answer(answer):
        return {"status": "abstained"}
    sources = {id(source): source for source, strip in kept if any(strip is u for u in used)}
    return {"answer": answer, "sources": list(sources.values()), "status": "done"}


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    retriever: RetrieverLike,
    web: RetrieverLike | None = None,
    k: int = 3,
    picker: Picker[Any] = GRADER,
    rewrite: Callable[[str], str] = keywords,
    strips_of: Callable[[str], list[str]] = split,
    max_tokens: int | None = None,
) -> Graph:
    """Corrective RAG over two LangChain retrievers, taking `k` results from each that it searches.

    `retriever` is always searched. With `web=None`, what it cannot answer is abstained on.
    `picker` grades a `question` and a `passage` as "relevant", "ambiguous" or "irrelevant", and its
    feature `answers` filters the strips.
    `max_tokens` is by default 48 for an embedded reader, and 512 for a hosted one.
    """
    max_tokens = limit_for(reader, max_tokens)
    if k < 1 or max_tokens < 1:
        raise ValueError(f"k and max_tokens must be at least 1, not {k} and {max_tokens}.")
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("evaluate", node(evaluate, judge=judge, picker=picker, retriever=retriever, k=k))
    graph.add_node("search_web", node(search_web, web=web, rewrite=rewrite, k=k))
    graph.add_node("refine", node(refine, judge=judge, picker=picker, strips_of=strips_of))
    graph.add_node("generate", node(generate, reader=reader, max_tokens=max_tokens))

    graph.add_edge(START, "evaluate")
    graph.add_conditional_edges(
        "evaluate",
        lambda state: state.get("action", "failed"),
        {"correct": "refine", "ambiguous": "search_web", "incorrect": "search_web", "failed": END},
    )
    for step, onward in [("search_web", "refine"), ("refine", "generate")]:
        graph.add_conditional_edges(step, lambda s: "status" in s, {True: END, False: onward})
    graph.add_edge("generate", END)
    return bounded(graph.compile(), steps=len(graph.nodes) + 1)
