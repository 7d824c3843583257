"""Self-consistency: ask several times, and count

Exported from notebooks/21_self_consistency.ipynb. Make changes there.
"""

import operator
from functools import partial
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AnyMessage
from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer, Send
from pydantic import BaseModel

from gallery.models import Examples, ModelError, write
from gallery.runtime import Graph, Run, Update, as_agent
from gallery.steps.answers import final_answer, gist, quoted
from pickers import Ask, Judge, Measured, Picker, Vote, majority_vote

__all__ = ["build"]

INSTRUCTIONS = 'Work through the problem step by step. End with "Answer:" and the bare answer.'


class State(Run, total=False):
    """`paths` has the reasoning of each sample that finished, and `losses` why any other did not."""

    paths: Annotated[list[str], operator.add]
    losses: Annotated[list[str], operator.add]
    vote: Vote


class Draw(TypedDict):
    messages: list[AnyMessage]
    number: int


def fan_out(state: State, *, samples: int) -> list[Send]:
    return [Send("reason", Draw(messages=state["messages"], number=n)) for n in range(samples)]


def reason(draw: Draw, *, model: BaseChatModel, **settings: Any) -> Update:
    try:
        return {"paths": [write(model, draw["messages"], sample=draw["number"], **settings)]}
    except ModelError as error:
        return {"losses": [str(error)]}


class Ballot(BaseModel):
    answer: Annotated[
        str, Ask("Text: {ending}\nCopy the answer from the text, in as few words as possible.")
    ]
    said: Annotated[str, Measured(lambda ending: ending.removeprefix("Answer: "))]


def cast(ballot: Ballot) -> str:
    return quoted(ballot.answer, ballot.said)


BALLOT = Picker(Ballot, cast)


def ending(path: str) -> dict[str, str]:
    """What the path marks as its answer, or else its last line."""
    return {"ending": f"Answer: {final_answer(path)[-400:]}"}


def count(state: State, *, judge: Judge, picker: Picker[Any] | None, quorum: int) -> Update:
    paths, losses = state["paths"], state["losses"]
    decisions = picker.decide_many(judge, map(ending, paths)) if picker else []
    ballots = decisions if picker else [final_answer(path) for path in paths]
    vote = majority_vote([*ballots, *[None] * len(losses)], quorum=quorum, same=gist)
    update: Update = {"vote": vote, "decisions": decisions}
    if vote.ok:
        return update | {"answer": vote.value, "status": "done"}
    if errors := losses + [str(decision.reason) for decision in decisions if not decision.ok]:
        return update | {"status": "failed", "error": f"{len(errors)} samples failed: {errors[0]}"}
    return update | {"status": "abstained"}


def build(
    model: BaseChatModel,
    judge: Judge | None = None,
    *,
    instructions: str = INSTRUCTIONS,
    examples: Examples = (),
    samples: int = 5,
    temperature: float = 0.7,
    quorum: int = 1,
    picker: Picker[Any] | None = BALLOT,
    max_calls: int | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """The commonest answer of `samples` lines of reasoning, for any problem with a short answer.

    `examples` are pairs of a problem and its worked solution. `picker` reads an answer from each
    path's `ending`; with None, code takes what follows "Answer:". The result has the `paths` and the
    `vote`, whose `tied` lists the answers that tied. Fewer than `quorum` ballots give no answer.
    A run makes 2 × `samples` calls, or half that with no picker.
    """
    if not 1 <= quorum <= samples:
        raise ValueError(f"Need 1 <= quorum <= samples, but they are {quorum} and {samples}.")
    settings: dict[str, Any] = {
        "system": instructions,
        "examples": examples,
        "temperature": temperature,
    }
    graph = StateGraph(State)
    graph.add_node("reason", partial(reason, model=model, **settings), input_schema=Draw)
    graph.add_node("count", partial(count, judge=judge or model, picker=picker, quorum=quorum))
    graph.add_conditional_edges(START, partial(fan_out, samples=samples), ["reason"])
    graph.add_edge("reason", "count")
    graph.add_edge("count", END)
    return as_agent(graph, max_calls=max_calls, checkpointer=checkpointer)
