"""Retries of a function against its tests."""

import operator
import re
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, TypedDict

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, node
from gallery.legacy.bounds import listed
from gallery.legacy.writing import write
from gallery.models import ModelError
from gallery.tools.code_runner import Case, Outcome, Runner, run_tests
from gallery.tools.retrieval import FaissRetriever
from pickers import Choice, Measured, Picker, SetupError, all_pass


class Task(TypedDict):
    """A function to write. A test is a call and its value, both as source: ("f(2)", "4")."""

    signature: str
    description: str
    tests: Sequence[Case]


def brief(task: Task, lessons: Sequence[str] = ()) -> str:
    """The task as the model reads it, with any lessons below."""
    lines = [f"Write `{task['signature']}` {task['description']}"]
    lines += [f"{call} == {expected}" for call, expected in task["tests"]]
    if lessons:
        lines += ["Lessons from failed attempts:", *(f"- {lesson}" for lesson in lessons)]
    return "\n".join(lines)


LAST_EVEN = Task(
    signature="def last_even(numbers):",
    description="Return the last even number.",
    tests=[("last_even([4, 7, 2, 9])", "2"), ("last_even([6, 1])", "6")],
)
LAST_WORD = Task(
    signature="def last_word(sentence):",
    description="Return the last word, capitalised.",
    tests=[("last_word('a red fox')", "'Fox'"), ("last_word('we go')", "'Go'")],
)
LAST_WORD_LESSON = (
    "The code took the last letter. "
    "Next time, split the sentence into words, take the last one, then capitalise it."
)
SOLVED = [
    (
        brief(LAST_EVEN),
        "def last_even(numbers):\n    return [x for x in numbers if x % 2 == 0][-1]",
    ),
    (
        brief(LAST_WORD, [LAST_WORD_LESSON]),
        "def last_word(sentence):\n    return sentence.split()[-1].capitalize()",
    ),
]


def write_code(
    writer: BaseChatModel, task: Task, lessons: Sequence[str] = (), *, trial: int, max_tokens: int
) -> str:
    """One attempt. Trial 0 takes the likeliest reply, and later trials sample."""
    reply = write(
        writer,
        brief(task, lessons),
        examples=SOLVED if lessons else SOLVED[:1],
        start=task["signature"],
        temperature=0.7 if trial else 0,
        sample=trial,
        max_tokens=max_tokens,
    )
    fenced = re.search(r"```\w*\n(.*?def .*?)(```|\Z)", reply, re.DOTALL)
    return (fenced[1] if fenced else reply.partition("```")[0]).strip()


def all_among(*kinds: str) -> Measured:
    """Measures whether every test ended in one of these ways."""
    return Measured(lambda outcomes: all(outcome["kind"] in kinds for outcome in outcomes))


class Report(BaseModel):
    """Four rungs of a ladder, from code that Python cannot read to code that passes."""

    loads: Annotated[bool, Measured(lambda outcomes: outcomes[0]["kind"] != "did_not_load")]
    always_returns: Annotated[bool, all_among("passed", "wrong_value")]
    passes_some: Annotated[bool, Measured(lambda outcomes: any(o["passed"] for o in outcomes))]
    passes_all: Annotated[bool, all_among("passed")]


CHECKER = Picker(Report, all_pass)


def checks_met(report: BaseModel) -> int:
    """Ranks attempts when none has passed."""
    return sum(value is True for _, value in report)


def post_mortem(task: Task, lessons: Sequence[str], code: str, failure: str) -> str:
    """The reflector's prompt."""
    return (
        f"{brief(task, lessons)}\n\nThis attempt failed:\n{code}\n{failure}\n\n"
        "Say what went wrong and what to do next time."
    )


SQUARES = Task(
    signature="def squares(numbers):",
    description="Return the squares of the negative numbers.",
    tests=[("squares([-2, 3, -1])", "[4, 1]"), ("squares([5, -3])", "[9]")],
)
REFLECTED = [
    (
        post_mortem(
            SQUARES,
            [],
            "def squares(numbers):\n    return [x * x for x in numbers]",
            "squares([-2, 3, -1]) returned [4, 9, 1], expected [4, 1]",
        ),
        "The code squared every number. "
        "Next time, keep only the numbers below 0, then square each one.",
    ),
    (
        post_mortem(
            LAST_WORD,
            [],
            "def last_word(sentence):\n    return sentence[-1].capitalize()",
            "last_word('a red fox') returned 'X', expected 'Fox'",
        ),
        LAST_WORD_LESSON,
    ),
]


class Attempt(NamedTuple):
    """One trial: the lessons that the actor saw, its code, and the first test that this failed."""

    lessons: Sequence[str]
    code: str
    failure: str


def first_failure(outcomes: Sequence[Outcome]) -> str:
    return next((outcome["reason"] for outcome in outcomes if not outcome["passed"]), "")


def write_lesson(writer: BaseChatModel, task: Task, attempt: Attempt, *, max_tokens: int) -> str:
    """Advice for the next trial, on one line."""
    reply = write(writer, post_mortem(task, *attempt), examples=REFLECTED, max_tokens=max_tokens)
    return " ".join(reply.split())


def recall(
    embedder: Embeddings, query: str, stored: Sequence[str], own: Sequence[str], window: int
) -> list[str]:
    """At most `window` lessons: those nearest the query, and last the newest of this task's own."""
    if window == 0:
        return []
    newest = list(own[-1:])
    others = [lesson for lesson in dict.fromkeys([*stored, *own]) if lesson not in newest]
    room = window - len(newest)
    if 0 < room < len(others):
        try:
            nearest = FaissRetriever.over(others, embedder, k=room).invoke(query)
        except SetupError:
            raise
        except Exception as error:
            raise ModelError(f"the embedder failed: {error}") from error
        others = [document.page_content for document in nearest]
    return others[:room] + newest


class State(Run, total=False):
    window: list[str]
    code: str
    attempts: Annotated[list[Attempt], operator.add]
    lessons: Annotated[list[str], operator.add]
    choice: Choice[Any]


def halt(state: State, error: ModelError) -> Update:
    return {"answer": state.get("answer"), "status": "failed", "error": str(error)}


def remember(state: State, embedder: Embeddings, memory: Sequence[str], window: int) -> Update:
    latest = [attempt.failure for attempt in state["attempts"][-1:]]
    query = " ".join([state["task"]["description"], *latest])
    try:
        return {"window": recall(embedder, query, memory, state["lessons"], window)}
    except ModelError as error:
        return halt(state, error)


def act(state: State, writer: BaseChatModel, max_tokens: int) -> Update:
    task, trial = state["task"], len(state["attempts"])
    try:
        code = write_code(writer, task, state["window"], trial=trial, max_tokens=max_tokens)
    except ModelError as error:
        return halt(state, error)
    return {"code": code}


def evaluate(state: State, runner: Runner, checker: Picker[Any], max_trials: int) -> Update:
    code = state["code"]
    outcomes = runner(code, state["task"]["tests"])
    decision = checker.decide(None, {"code": code}, context={"outcomes": outcomes})
    attempts = [*state["attempts"], Attempt(state["window"], code, first_failure(outcomes))]
    choice = Choice([d.redecide(checks_met) for d in [*state["decisions"], decision]], "order")
    update = {"attempts": attempts[-1:], "decisions": [decision], "choice": choice}
    if not decision.ok:
        return update | halt(state, ModelError(f"the checker failed: {decision.reason}"))
    if decision.value:
        return update | {"answer": code, "status": "done"}
    spent = {"status": "out_of_budget"} if len(attempts) == max_trials else {}
    return update | {"answer": attempts[choice.winner].code} | spent


def reflect(state: State, reflector: BaseChatModel | None, max_tokens: int) -> Update:
    """With no reflector, the failed test is itself the lesson."""
    attempt = state["attempts"][-1]
    if reflector is None:
        return {"lessons": [attempt.failure]}
    try:
        return {"lessons": [write_lesson(reflector, state["task"], attempt, max_tokens=max_tokens)]}
    except ModelError as error:
        return halt(state, error)


def build(
    writer: BaseChatModel,
    embedder: Embeddings,
    *,
    runner: Runner = run_tests,
    checker: Picker[Any] = CHECKER,
    memory: Sequence[str] = (),
    reflection: bool = True,
    window: int = 2,
    max_trials: int = 4,
    max_tokens: int = 256,
) -> Graph:
    """Reflexion on a `Task`. Pass one run's `lessons` as a later graph's `memory` to keep them.

    `writer` writes the code and the lessons, and `runner` runs the code. `embedder` finds the
    lessons for the `window`, the most that a prompt shows; 0 means plain retries. Without
    `reflection`, the failed test is the lesson. `max_trials` counts the first attempt too.
    `checker` is an all-measured picker that composes a boolean from `code` and its `outcomes`.
    """
    if max_trials < 1 or max_tokens < 1 or window < 0:
        raise ValueError("max_trials and max_tokens must be at least 1, and window at least 0.")
    reflector = writer if reflection and window else None
    steps = {
        "remember": node(
            remember, embedder=embedder, memory=listed("memory", memory), window=window
        ),
        "act": node(act, writer=writer, max_tokens=max_tokens),
        "evaluate": node(evaluate, runner=runner, checker=checker, max_trials=max_trials),
        "reflect": node(reflect, reflector=reflector, max_tokens=max_tokens),
    }
    graph = StateGraph(State, input_schema=Input)
    graph.add_edge(START, "remember")
    for name, following in zip(steps, ["act", "evaluate", "reflect", "remember"], strict=True):
        graph.add_node(name, steps[name])
        graph.add_conditional_edges(name, lambda s: "status" in s, {True: END, False: following})
    return bounded(
        graph.compile(),
        steps=len(steps) * max_trials + 1,
        task_keys=["signature", "description", "tests"],
    )
