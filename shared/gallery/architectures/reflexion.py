"""Reflexion: fail, write down why, and try again

Exported from notebooks/18_reflexion.ipynb. Make changes there.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Annotated, Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import END, START, StateGraph
from langgraph.types import Checkpointer
from pydantic import BaseModel

from gallery.models import Examples, write
from gallery.runtime import Graph, Run, Update, as_agent
from gallery.steps.reading import request_of
from gallery.tools.checkers import Checker, feedback, findings_of, share_passed
from gallery.tools.retrieval import FaissRetriever
from pickers import Judge, Measured, Picker, all_pass

__all__ = ["build"]

INSTRUCTIONS = "Do what is asked. Reply with the result alone."


@dataclass(frozen=True)
class Trial:
    """`score` is the share of the checks that passed."""

    answer: str
    feedback: str
    score: float

    def __str__(self) -> str:
        return f"{self.answer}\n{self.feedback}"


class State(Run, total=False):
    attempt: str
    trials: Annotated[list[Trial], operator.add]
    lessons: Annotated[list[str], operator.add]


def listed(lessons: Sequence[str]) -> str:
    return "".join(f"Lesson from a failed attempt: {lesson}\n" for lesson in lessons)


Recall = Callable[[State], Sequence[str]]


def act(
    state: State, *, model: BaseChatModel, recall: Recall, temperature: float, **settings: Any
) -> Update:
    chat, lessons, lap = list(state["messages"]), listed(recall(state)), len(state["trials"])
    if lap:
        failed = f"This attempt failed, so do not repeat it:\n{state['trials'][-1]}\n"
        chat[-1] = HumanMessage(f"{failed}{lessons}\n{state['task']}")
    elif lessons:
        chat[-1] = HumanMessage(f"{lessons}\n{state['task']}")
    heat = temperature if lap else None  # a greedy retry tends to copy the attempt before it
    return {"attempt": write(model, chat, temperature=heat, sample=lap, **settings)}


class Report(BaseModel):
    passes_every_check: Annotated[bool, Measured(lambda findings: all(findings.values()))]


EVALUATOR = Picker(Report, all_pass)


def evaluate(
    state: State, *, checker: Checker, judge: Judge, picker: Picker[Any] | None, max_steps: int
) -> Update:
    answer = state["attempt"]
    findings = findings_of(checker, str(state["task"]), answer)
    trial = Trial(answer, feedback(findings), share_passed(findings))
    inputs = {"task": request_of(state), "answer": answer}
    decisions = [picker.decide(judge, inputs, context={"findings": findings})] if picker else []
    update: Update = {"trials": [trial], "decisions": decisions}
    if decisions[0].value if decisions else trial.score == 1:
        return update | {"answer": answer, "status": "done"}
    best = max([*state["trials"], trial], key=lambda each: each.score)
    is_last = state["laps"] == max_steps
    return update | {"answer": best.answer, "status": "out_of_budget" if is_last else None}


REFLECTOR = (
    "You study your own failed attempts. In two sentences, say what caused the failure, and what "
    "you will do differently. Do not write the new attempt."
)


def post_mortem(task: str, attempt: str, outcome: str, lessons: Sequence[str]) -> str:
    return f"Task: {task}\n{listed(lessons)}Your attempt:\n{attempt}\n{outcome}\nWhat went wrong?"


def reflect(state: State, *, model: BaseChatModel, recall: Recall, examples: Examples) -> Update:
    last = state["trials"][-1]
    prompt = post_mortem(request_of(state), last.answer, last.feedback, recall(state))
    return {"lessons": [write(model, prompt, system=REFLECTOR, examples=examples)]}


def recall(state: State, *, store: Callable[[], FaissRetriever] | None, window: int) -> list[str]:
    own = list(dict.fromkeys(reversed(state["lessons"])))[:window]
    found = store().invoke(str(state["task"])) if store and len(own) < window else []
    nearest = [each.page_content for each in found if each.page_content not in own]
    return [*nearest[: window - len(own)], *reversed(own)]


def build(
    *,
    model: BaseChatModel,
    judge: Judge | None = None,
    checker: Checker,
    instructions: str = INSTRUCTIONS,
    examples: Examples = (),
    reflections: Examples = (),
    memory: Sequence[str] = (),
    embedder: Embeddings | None = None,
    window: int = 3,
    temperature: float = 0.7,
    picker: Picker[Any] | None = EVALUATOR,
    max_steps: int = 3,
    max_calls: int | None = None,
    checkpointer: Checkpointer = None,
) -> Graph:
    """Up to `max_steps` trials at any task, until `checker(task, answer)` finds nothing wrong.

    A prompt shows at most `window` lessons, and with 0 none is written. Give one run's `lessons` to a
    later graph as `memory`, with an `embedder`. `reflections` are pairs of a `post_mortem` and a
    lesson. `picker` gets the `task` and the `answer`, with the `findings` as context, and only its
    judged features need `judge`. The result has the `trials`. Each after the first costs two calls.
    """
    if window < 0 or max_steps < 1:
        raise ValueError(
            f"window must be at least 0 and max_steps 1, not {window} and {max_steps}."
        )
    if isinstance(memory, str) or (memory and embedder is None):
        raise ValueError("memory is a list of lessons, and needs an embedder to search it.")
    index = partial(FaissRetriever.over, list(dict.fromkeys(memory)), k=window)
    store = cache(partial(index, embedder)) if memory and embedder else None
    shared: dict[str, Any] = {"model": model, "recall": partial(recall, store=store, window=window)}
    actor: dict[str, Any] = {"system": instructions, "examples": examples}
    gate: dict[str, Any] = {"checker": checker, "judge": judge or model, "picker": picker}
    graph = StateGraph(State)
    graph.add_node("act", partial(act, temperature=temperature, **shared, **actor))
    graph.add_node("evaluate", partial(evaluate, max_steps=max_steps, **gate))
    graph.add_node("reflect", partial(reflect, examples=reflections, **shared))
    graph.add_edge(START, "act").add_edge("act", "evaluate").add_edge("reflect", "act")
    retry = "reflect" if window else "act"
    graph.add_conditional_edges("evaluate", lambda s: END if s["status"] else retry, [retry, END])
    return as_agent(
        graph, loop="act", max_steps=max_steps, max_calls=max_calls, checkpointer=checkpointer
    )
