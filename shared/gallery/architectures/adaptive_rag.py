"""Adaptive RAG

Exported from notebooks/26_adaptive_rag.ipynb. Make changes there.
"""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import RetrieverLike
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures import agentic_rag
from gallery.architectures.agentic_rag import fetch, find_description, read_and_cite, tidy
from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.legacy.guards import one_of
from gallery.legacy.self_rag import is_answer, read
from gallery.legacy.whole import limit_for
from gallery.models import ModelError
from pickers import Ask, Judge, Measured, Picker

__all__ = ["build"]

Route = Literal["no_retrieval", "single", "multi"]
Strategy = Callable[[str], Update]
ROUTES: tuple[Route, ...] = ("no_retrieval", "single", "multi")  # cheapest first


def conclude(answer: str, sources: list[Document], retrievals: int) -> Update:
    if not is_answer(answer):
        return {"answer": None, "sources": [], "retrievals": retrievals, "status": "abstained"}
    return {"answer": answer, "sources": sources, "retrievals": retrievals, "status": "done"}


def strategies(
    reader: BaseChatModel,
    judge: Judge,
    retriever: RetrieverLike,
    k: int = 4,
    max_tokens: int | None = None,
    **agent_options: Any,
) -> dict[Route, Strategy]:
    """Three ways to answer a question, with one reader. Each may raise `ModelError`."""
    max_tokens = limit_for(reader, max_tokens)
    agent = agentic_rag.build(
        reader, judge, retriever=retriever, k=k, gate=None, max_tokens=max_tokens, **agent_options
    )

    def no_retrieval(question: str) -> Update:
        return conclude(read(reader, question, [], max_tokens), [], 0)

    def single(question: str) -> Update:
        documents = fetch(retriever, question, k)
        return conclude(*read_and_cite(reader, question, documents, max_tokens), 1)

    def multi(question: str) -> Update:
        run = agent.invoke({"task": question})
        kept = run.keys() & {"answer", "sources", "status", "error", "decisions"}
        return {key: run[key] for key in kept} | {"retrievals": len(run["searches"])}

    return {"no_retrieval": no_retrieval, "single": single, "multi": multi}


def has_description(question: str) -> bool:
    """Typed without capitals, a question hides its names, so then any word may be one."""
    maybe_names = question.title().split() if question[1:].islower() else []
    return find_description(" ".join(question.split()), maybe_names) is not None


class Query(BaseModel):
    """What can be told from a question before any search."""

    has_description: Annotated[bool, Measured(has_description)]
    complexity: Annotated[
        Route,
        Ask(
            "Text: {question}\nCan the question be answered from the text alone, "
            "or does it need one search or several?",
            labels={
                "yes, from the text alone": "no_retrieval",
                "no, it needs one search": "single",
                "several searches": "multi",
            },
        ),
    ]


def route_for(query: Query) -> Route:
    return "multi" if query.has_description else query.complexity


ROUTER = Picker(Query, route_for, ask_less=True)


def cheapest(
    ways: Mapping[Route, Strategy], question: str, is_right: Callable[[Update], bool], prior: Route
) -> Route:
    """The label to learn: the cheapest route that gets the question right, or `prior` if none does."""
    for route in ROUTES:
        if is_right(ways[route](question)):
            return route
    return prior


def wary(router: Picker[Any], price: float) -> Picker[Any]:
    """A calibrated `ROUTER` for which a wrong skip costs as much as `price` needless searches.

    It changes nothing for a judge that gives no probabilities.
    """
    if router.calibration is None or price <= 0:
        raise ValueError("Give a calibrated router, and a price above zero.")
    fitted = router.calibration.model_copy(deep=True)
    offsets = fitted.features["complexity"].offsets
    offsets["no_retrieval"] = offsets.get("no_retrieval", 0) - math.log(price)
    return Picker(router.schema, router.compose, ask_less=True, calibration=fitted)


class State(Run, total=False):
    """`retrievals` counts the searches made, and `sources` holds the documents behind the answer."""

    route: Route
    retrievals: int
    sources: list[Document]


def classify(state: State, *, judge: Judge, picker: Picker[Any], always_search: bool) -> Update:
    decision = picker.decide(judge, {"question": tidy(state["task"])})
    update: Update = {"answer": None, "sources": [], "retrievals": 0, "decisions": [decision]}
    if not decision.ok:
        return update | failed(f"the question could not be routed: {decision.reason}")
    route = one_of(decision.value, ROUTES, strict=True)
    return update | {"route": "single" if always_search and route == "no_retrieval" else route}


def attempt(state: State, *, strategy: Strategy) -> Update:
    try:
        return strategy(state["task"])
    except ModelError as error:
        return failed(error)


def build(
    reader: BaseChatModel,
    judge: Judge,
    *,
    retriever: RetrieverLike,
    k: int = 4,
    max_searches: int = 4,
    picker: Picker[Any] = ROUTER,
    always_search: bool = False,
    max_tokens: int | None = None,
    **agent_options: Any,
) -> Graph:
    """Sends a question to no search, one, or up to `max_searches`, of any LangChain retriever.

    `picker` gives the route for a `question`. With `always_search`, no answer comes from memory.
    Other options, such as `find`, go to `agentic_rag.build`, which serves the route `multi`.
    `max_tokens` is by default 48 for an embedded reader, and 512 for a hosted one.
    """
    ways = strategies(
        reader, judge, retriever, k, max_tokens, max_searches=max_searches, **agent_options
    )
    graph = StateGraph(State, input_schema=Input)
    graph.add_node(
        "classify", node(classify, judge=judge, picker=picker, always_search=always_search)
    )
    graph.add_edge(START, "classify")
    for route, strategy in ways.items():
        graph.add_node(route, node(attempt, strategy=strategy))
        graph.add_edge(route, END)
    graph.add_conditional_edges("classify", lambda state: state.get("route", END), [*ROUTES, END])
    return bounded(graph.compile(), steps=len(graph.nodes) + 1)
