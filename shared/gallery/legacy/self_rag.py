"""A short-answer reader, and the Self-RAG graph that is built on it."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import RetrieverLike
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.guards import not_a_label, reaching
from gallery.legacy.whole import limit_for, write_whole
from gallery.models import ModelError
from gallery.models.errors import InputTooLong, Unfinished
from pickers import Ask, Choice, Judge, Measured, Picker, quote


def read(
    reader: BaseChatModel,
    question: str,
    passages: Sequence[str],
    max_tokens: int | None = None,
    short: int = 48,
) -> str:
    """A short answer from the passages or, when there are none, from what the model knows."""
    if passages:
        prompt = (
            f"Passage: {quote(passages)}\nQuestion: {quote(question)}\n"
            'Answer in a few words, from the passage. If it does not say, reply "unanswerable".'
        )
    else:
        prompt = f"Question: {quote(question)}\nAnswer in a few words."
    return write_whole(reader, prompt, max_tokens, short=short)


def is_answer(answer: str) -> bool:
    """Whether the reader answered, rather than taking its way out."""
    return bool(answer.strip()) and "unanswerable" not in answer.casefold()


class Critique(BaseModel):
    """What is known about one draft and the passage that it came from."""

    answered: Annotated[bool, Measured(is_answer)]
    relevance: Annotated[
        Literal["relevant", "irrelevant"],
        Ask(
            "Does the passage {passage} provide a valid answer to the question {question}?",
            labels={"yes": "relevant", "no": "irrelevant"},
        ),
    ]
    support: Annotated[
        Literal["full", "partial", "none"],
        Ask(
            "Premise: {passage}\nHypothesis: The answer to {question} is {answer}.\n"
            "Does the premise entail the hypothesis?",
            labels={"yes": "full", "partly": "partial", "no": "none"},
        ),
    ]
    usefulness: Annotated[
        Literal["useful", "useless"],
        Ask(
            "Could {answer} be the answer to {question}?",
            labels={"yes": "useful", "no": "useless"},
        ),
    ]


REJECTED = -1.0


def score(critique: Critique, *, w_rel: float = 1, w_sup: float = 1, w_use: float = 0.5) -> float:
    """The critique's weighted sum, or a negative number for a draft that must not be used."""
    if not critique.answered or critique.relevance == "irrelevant" or critique.support == "none":
        return REJECTED
    support = 1.0 if critique.support == "full" else 0.5
    return w_rel + w_sup * support + w_use * (critique.usefulness == "useful")


CRITIC = Picker(Critique, score)


class Need(BaseModel):
    """Whether a request calls for a search. A capital letter after its first word marks a name."""

    has_name: Annotated[
        bool, Measured(lambda question: any(word[0].isupper() for word in question.split()[1:]))
    ]
    topic: Annotated[
        Literal["facts", "exercise"],
        Ask(
            "Request: {question}\nWhat is this request about?",
            labels={
                "facts about the world": "facts",
                "grammar, spelling or arithmetic": "exercise",
            },
        ),
    ]


def needs_search(need: Need) -> bool:
    return need.has_name or need.topic == "facts"


GATE = Picker(Need, needs_search, ask_less=True)


class State(Run, total=False):
    """`drafts[i]` was read from `documents[i]`. `sources` holds the document behind the answer."""

    search: bool
    documents: list[Document]
    drafts: list[str]
    unfinished: list[str]
    choice: Choice[Any]
    sources: list[Document]


def plan(state: State, *, judge: Judge, gate: Picker[Any] | None, can_search: bool) -> Update:
    update: Update = {"answer": None, "sources": [], "search": can_search}
    if gate is None or not can_search:
        return update
    need = gate.decide(judge, {"question": state["task"]})
    return update | {"search": not need.ok or bool(not_a_label(need.value)), "decisions": [need]}


def answer_unaided(state: State, *, reader: BaseChatModel, max_tokens: int) -> Update:
    try:
        answer = read(reader, state["task"], [], max_tokens)
    except ModelError as error:
        return failed(error)
    return {"answer": answer, "status": "done"} if is_answer(answer) else {"status": "abstained"}


def retrieve(state: State, *, retriever: RetrieverLike, k: int) -> Update:
    try:
        with reaching("the retriever"):
            return {"documents": retriever.invoke(state["task"])[:k]}
    except ModelError as error:
        return failed(error) | {"documents": []}


def draft(state: State, *, reader: BaseChatModel, max_tokens: int) -> Update:
    documents, drafts, unfinished = [], [], []
    for document in state["documents"]:
        try:
            drafts.append(read(reader, state["task"], [document.page_content], max_tokens))
            documents.append(document)
        except Unfinished as error:
            unfinished.append(str(error))
        except ModelError as error:
            return failed(error)
    return {"documents": documents, "drafts": drafts, "unfinished": unfinished}


def critique(state: State, *, judge: Judge, picker: Picker[Any]) -> Update:
    if state.get("status") == "failed":
        return {}
    candidates = [
        {"question": state["task"], "passage": document.page_content, "answer": answer}
        for document, answer in zip(state["documents"], state["drafts"], strict=True)
    ]
    choice = picker.pick(judge, candidates)
    update: Update = {"choice": choice, "decisions": list(choice.decisions)}
    if choice.ok and choice.best.value is not False and choice.best.value >= 0:
        answer, source = state["drafts"][choice.winner], state["documents"][choice.winner]
        return update | {"answer": answer, "sources": [source], "status": "done"}
    if unjudged := [decision for decision in choice.decisions if decision.failure]:
        return update | failed(f"a draft could not be judged: {unjudged[0].reason}")
    if state["unfinished"]:
        return update | failed(f"a draft was not finished: {state['unfinished'][0]}")
    return update | {"status": "abstained"}


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    retriever: RetrieverLike | None,
    k: int = 3,
    picker: Picker[Any] = CRITIC,
    gate: Picker[Any] | None = GATE,
    max_tokens: int | None = None,
) -> Graph:
    """Self-RAG over the first `k` results of any LangChain retriever. The task is a question.

    `reader` drafts an answer from each passage, and `judge` is asked three questions about each
    draft. The result's `sources` holds the passage behind the answer.

    `picker` scores a `question`, `passage` and `answer`. A negative score, or False, rejects the
    draft. When `gate` skips the search, the answer is unchecked and has no
    sources. With `gate=None` every question is searched for, and with `retriever=None` none is.
    `max_tokens` is by default 48 for an embedded reader, and 512 for a hosted one.
    """
    max_tokens = limit_for(reader, max_tokens)
    if k < 1 or max_tokens < 1:
        raise ValueError(f"k and max_tokens must be at least 1, not {k} and {max_tokens}.")
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("plan", node(plan, judge=judge, gate=gate, can_search=retriever is not None))
    graph.add_node("retrieve", node(retrieve, retriever=retriever, k=k))
    graph.add_node("draft", node(draft, reader=reader, max_tokens=max_tokens))
    graph.add_node("critique", node(critique, judge=judge, picker=picker))
    graph.add_node("answer_unaided", node(answer_unaided, reader=reader, max_tokens=max_tokens))

    graph.add_edge(START, "plan")
    graph.add_conditional_edges(
        "plan", lambda state: state["search"], {True: "retrieve", False: "answer_unaided"}
    )
    graph.add_edge("retrieve", "draft")
    graph.add_edge("draft", "critique")
    graph.add_edge("critique", END)
    graph.add_edge("answer_unaided", END)
    return bounded(graph.compile(), steps=len(graph.nodes) + 1)


def plain_rag(reader: BaseChatModel, question: str, passages: Sequence[str]) -> Update:
    """One call that reads all the passages, or as many as fit the reader's context."""
    try:
        answer = read(reader, question, passages)
    except ModelError as error:
        if len(passages) > 1 and isinstance(error.__cause__, InputTooLong):
            return plain_rag(reader, question, passages[:-1])
        raise
    if is_answer(answer):
        return {"answer": answer, "status": "done"}
    return {"answer": None, "status": "abstained"}
