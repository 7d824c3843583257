"""Agentic RAG

Exported from notebooks/23_agentic_rag.ipynb. Make changes there.
"""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, get_args

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import RetrieverLike
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.guards import not_a_label, one_of, reaching
from gallery.legacy.phrasing import CAPITAL, IN_NAME
from gallery.legacy.self_rag import GATE, answer_unaided, is_answer, read
from gallery.legacy.whole import limit_for
from gallery.models import ModelError
from gallery.models.errors import InputTooLong
from pickers import Ask, Judge, Measured, Picker

__all__ = ["build"]


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def mentions(text: str, phrase: str) -> bool:
    """Whether the phrase's words stand together in the text, whatever their case."""
    return f" {' '.join(words(phrase))} " in f" {' '.join(words(text))} "


CAPITALS = re.compile(
    rf"\b(?!(?:The|An?|In|On|Who|What|Which)\b){CAPITAL}{IN_NAME}*(?: {CAPITAL}{IN_NAME}*)*"
)
WORD = r"(?!the\b)[\w-]+"
SHAPES = (
    r"the (?:{word} ){{1,2}}of (?:the )?{name}(?!['’]s)",  # the founder of X
    r"the (?:{word} ){{1,2}}(?:who|that|which) (?:{word} ){{1,3}}(?:the )?{name}(?!['’]s)",
    r"the (?:{word} ){{1,2}}where {name} {word}",  # the firm where X works
    r"the (?:{word} ){{1,2}}(?:that|which|whom) {name} {word}(?: (?:for|at|with|from)\b)?",
    r"{name}['’]s {word}",  # X's teacher
)


def is_the_point(before: str, after: str) -> bool:
    """Whether the words between these are what is asked for, as in "Who is ...?"."""
    if re.match(r"['’]s", after):
        return False
    opens = re.fullmatch(r"(?i)(who|what|which)(['’]s| is| are| was| were) ", before)
    closes = re.search(r"(?i)\b(is|are|was|were) $", before) and not re.search(r"\w", after)
    return bool(opens or closes)


def find_description(question: str, passages: Sequence[str]) -> str | None:
    """Words of an English question that point to something by way of a name, or None."""
    texts = [question.partition(" ")[2], *passages]
    names = {n for text in texts for n in CAPITALS.findall(text) if mentions(question, n)}
    if not names:
        return None
    name = rf"(?>{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})\b"
    pattern = "|".join(rf"\b{shape.format(word=WORD, name=name)}" for shape in SHAPES)
    for match in re.finditer(pattern, question, re.IGNORECASE):
        if not is_the_point(question[: match.start()], question[match.end() :]):
            return match[0]
    return None


def read_and_cite(
    reader: BaseChatModel,
    question: str,
    documents: Sequence[Document],
    max_tokens: int | None = None,
) -> tuple[str, list[Document]]:
    """An answer and the document that it was copied from, or all those read if it is no copy."""
    if not documents:
        return "", []
    try:
        answer = read(reader, question, [d.page_content for d in documents], max_tokens)
    except ModelError as error:
        if len(documents) > 1 and isinstance(error.__cause__, InputTooLong):
            return read_and_cite(reader, question, documents[:-1], max_tokens)
        raise
    asked = set(words(question))
    holders = [d for d in documents if mentions(d.page_content, answer)]
    holders.sort(key=lambda d: -len(asked.intersection(words(d.page_content))))
    return answer, holders[:1] or list(documents)


def is_new_name(answer: str, question: str, passage: str) -> bool:
    name = answer.removeprefix("the ").strip(" .")
    return name[:1].isupper() and mentions(passage, name) and not mentions(question, name)


class Evidence(BaseModel):
    """What one search gave: an `answer` to a `question`, and the `passage` that it cites."""

    is_step: Annotated[bool, Measured(lambda description: description is not None)]
    can_go_back: Annotated[bool, Measured(lambda question, task: question != task)]
    answered: Annotated[bool, Measured(is_answer)]
    gives_name: Annotated[bool, Measured(is_new_name)]
    on_trail: Annotated[
        bool, Measured(lambda passage, bridge: not bridge or mentions(passage, bridge))
    ]
    supported: Annotated[
        bool,
        Ask(
            "Premise: {passage}\nHypothesis: The answer to {question} is {answer}.\n"
            "Does the premise entail the hypothesis?"
        ),
    ]


Move = Literal["answer", "follow", "go_back", "abstain"]


def next_move(e: Evidence) -> Move:
    enough = e.answered and e.on_trail and e.supported
    if enough and not e.is_step:
        return "answer"
    if enough and e.gives_name:
        return "follow"
    return "go_back" if e.can_go_back else "abstain"


NEXT_MOVE = Picker(Evidence, next_move, ask_less=True)


class State(Run, total=False):
    """`searches` maps each query run to its results. `trail` holds the evidence for `bridges`."""

    query: str | None
    searches: dict[str, list[Document]]
    description: str | None
    evidence: list[Document]
    bridges: list[str]
    trail: list[Document]
    went_back: bool
    sources: list[Document]


def tidy(question: str) -> str:
    if not question.strip():
        raise ValueError("The task is blank. Give a question.")
    return " ".join(question.split())


def plan(state: State, *, judge: Judge, gate: Picker[Any] | None) -> Update:
    task = tidy(state["task"])
    update: Update = {"task": task, "query": task, "searches": {}, "bridges": [], "trail": []}
    update |= {"answer": None, "sources": [], "went_back": False}
    if gate is None:
        return update
    need = gate.decide(judge, {"question": task})
    wanted = not need.ok or not_a_label(need.value)
    return update | {"query": task if wanted else None, "decisions": [need]}


def fetch(retriever: RetrieverLike, query: str, k: int | None = None) -> list[Document]:
    """The first `k` results, or all. An outage is raised as a `ModelError`, like a model's."""
    with reaching("the retriever"):
        return retriever.invoke(query)[:k]


def search(state: State, *, retriever: RetrieverLike, k: int) -> Update:
    query, searches = str(state["query"]), state["searches"]
    if query in searches:
        return {}
    try:
        return {"searches": searches | {query: fetch(retriever, query, k)}}
    except ModelError as error:
        return failed(error)


Finder = Callable[[str, Sequence[str]], str | None]


def assess(
    state: State,
    *,
    reader: BaseChatModel,
    judge: Judge,
    picker: Picker[Any],
    find: Finder,
    max_tokens: int,
) -> Update:
    query = str(state["query"])
    documents = state["searches"][query]
    description = None if state["went_back"] else find(query, [d.page_content for d in documents])
    question = f"What is the name of {description}?" if description else query
    try:
        answer, evidence = read_and_cite(reader, question, documents, max_tokens)
    except ModelError as error:
        return failed(error)
    passage = "\n".join(document.page_content for document in evidence)
    bridge = state["bridges"][-1] if state["bridges"] else None
    decision = picker.decide(
        judge,
        {"question": question, "passage": passage, "answer": answer},
        context={"task": state["task"], "description": description, "bridge": bridge},
    )
    update: Update = {"decisions": [decision], "description": description, "evidence": evidence}
    if not decision.ok:
        return update | failed(f"the evidence could not be judged: {decision.reason}")
    return update


def act(state: State, *, max_searches: int) -> Update:
    decision, description = state["decisions"][-1], state["description"]
    move, answer = one_of(decision.value, get_args(Move)), decision.inputs["answer"]
    trail = state["trail"] + [d for d in state["evidence"] if d not in state["trail"]]
    if move == "answer":
        return {"answer": answer, "sources": trail, "status": "done"}
    if move == "follow" and description:
        bridges = [*state["bridges"], answer.strip(" .")]
        if len(bridges) >= max_searches:
            return {"status": "out_of_budget"}
        query = str(state["query"]).replace(description, bridges[-1], 1)
        return {"query": query, "bridges": bridges, "trail": trail}
    if move == "go_back" and not state["went_back"]:
        return {"query": state["task"], "went_back": True, "trail": []}
    return {"status": "abstained"}


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    retriever: RetrieverLike,
    k: int = 4,
    max_searches: int = 4,
    picker: Picker[Any] = NEXT_MOVE,
    gate: Picker[Any] | None = GATE,
    find: Finder = find_description,
    max_tokens: int | None = None,
) -> Graph:
    """An agent that searches any LangChain retriever in steps, reading `k` results of each.

    `find(question, passages)` gives the words of the question to look up first, or None.
    With `gate=None` every question is searched for. `picker` gives "answer", "follow", "go_back"
    or "abstain". `max_tokens` is by default 48 for an embedded reader, and 512 for a hosted one.
    """
    max_tokens = limit_for(reader, max_tokens)
    if min(k, max_searches, max_tokens) < 1:
        raise ValueError("k, max_searches and max_tokens must each be at least 1.")
    reading = {"reader": reader, "max_tokens": max_tokens}
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("plan", node(plan, judge=judge, gate=gate))
    graph.add_node("search", node(search, retriever=retriever, k=k))
    graph.add_node("assess", node(assess, judge=judge, picker=picker, find=find, **reading))
    graph.add_node("act", node(act, max_searches=max_searches))
    graph.add_node("answer_unaided", node(answer_unaided, **reading))

    graph.add_edge(START, "plan")
    graph.add_conditional_edges(
        "plan", lambda state: bool(state["query"]), {True: "search", False: "answer_unaided"}
    )
    for step, onward in [("search", "assess"), ("assess", "act"), ("act", "search")]:
        graph.add_conditional_edges(step, lambda s: "status" in s, {True: END, False: onward})
    graph.add_edge("answer_unaided", END)
    return bounded(graph.compile(), steps=3 * (max_searches + 1) + 2)
