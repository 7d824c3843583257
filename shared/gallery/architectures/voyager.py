"""Voyager

Exported from notebooks/29_voyager.ipynb. Make changes there.
"""

import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from typing import Annotated, Any, NamedTuple

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

from gallery.architectures.common import Graph, Input, Run, Update, bounded, failed, node
from gallery.architectures.episodic_semantic_memory import search
from gallery.legacy.reflexion import CHECKER, SOLVED, Task, brief, first_failure
from gallery.legacy.writing import write
from gallery.models import ModelError
from gallery.tools.code_runner import Runner, run_tests
from gallery.tools.linking import joined
from gallery.tools.memory import Entry, Memory
from gallery.tools.signatures import name_of, sorts
from pickers import Ask, Choice, Judge, Measured, Picker, SetupError, quote

__all__ = ["build"]


def write_code(
    writer: BaseChatModel, task: Task, notes: Sequence[str], *, trial: int, max_tokens: int
) -> str:
    """One attempt, with any notes above the task. Trial 0 takes the likeliest reply."""
    reply = write(
        writer,
        "\n".join([*notes, brief(task)]),
        examples=SOLVED[:1],
        start=task["signature"],
        temperature=0.7 if trial else 0,
        sample=trial,
        max_tokens=max_tokens,
    )
    fenced = re.search(r"```\w*\n(.*?def .*?)(```|\Z)", reply, re.DOTALL)
    return (fenced[1] if fenced else reply.partition("```")[0]).strip()


KIND, VERSION = "skill", 1


class Skill(NamedTuple):
    name: str
    signature: str
    description: str
    code: str
    takes: str
    gives: str
    uses: list[str]


def as_skill(entry: Entry) -> Skill:
    if (version := entry.metadata.get("version")) != VERSION:
        raise SetupError(f"A stored skill has format version {version}. Upgrade picker-gallery.")
    return Skill(*(entry.metadata[field] for field in Skill._fields))


def skills_in(library: Memory) -> dict[str, Skill]:
    """By name, oldest first, so that each comes after those that it calls."""
    return {skill.name: skill for skill in map(as_skill, library.entries(KIND))}


def store(library: Memory, task: Task, code: str) -> None:
    with library.transaction():
        known, name = skills_in(library), name_of(task)
        if name not in known:  # another run that shares the library may have got there first
            uses = called(code, known)
            skill = Skill(name, task["signature"], task["description"], code, *sorts(task), uses)
            library.add(KIND, skill.description, {"version": VERSION, **skill._asdict()})


def called(code: str, known: Mapping[str, Skill]) -> list[str]:
    """The skills that some code names and does not define itself."""
    names = set(re.findall(r"(?<![.\w])\w+", code)) - set(re.findall(r"def (\w+)", code))
    return [name for name in known if name in names]


def link(code: str, known: Mapping[str, Skill]) -> str:
    """A program that stands alone."""
    needed = set(called(code, known))
    for skill in reversed(list(known.values())):
        if skill.name in needed:
            needed.update(skill.uses)
    return joined(
        {skill.name: skill.code for skill in known.values() if skill.name in needed}, code
    )


class Fit(BaseModel):
    is_a_step: Annotated[
        bool, Ask("{task}\nBased on the paragraph above can we conclude that it involves {skill}?")
    ]


FIT = Picker(Fit, lambda fit: fit.is_a_step)


def question(task: Task, skill: Skill) -> dict[str, str]:
    return {"task": task["description"], "skill": re.sub(r"^Return |\.$", "", skill.description)}


def wirings(task: Task, skills: Sequence[Skill]) -> list[str]:
    """Every function that these skills make and whose sorts fit the task. Earlier skills first."""
    takes, gives = sorts(task)
    parameter = re.search(r"\(\s*(\w+)", task["signature"])
    if not (takes and parameter):
        return []
    x = parameter[1]
    item, items = ("word", f"{x}.split()") if takes == "text" else (takes[len("list of ") :], x)

    def legal() -> Iterator[tuple[int, str]]:
        for (i, f), (j, g) in permutations(enumerate(skills), 2):
            if (f.takes, f.gives, g.gives) == (takes, g.takes, gives):
                yield max(i, j), f"{g.name}({f.name}({x}))"
        for i, f in enumerate(skills):
            each = f"{f.name}(item) for item in {items}"
            if (f.takes, f.gives) == (takes, gives):
                yield max(i, 1), f"{f.name}({x})"
            if item and (f.takes, f"list of {f.gives}") == (item, gives):
                yield max(i, 1), f"[{each}]"
            if item and f.takes == item and f.gives == gives in ("int", "float"):
                yield max(i, 1), f"sum({each})"

    ranked = sorted(legal(), key=operator.itemgetter(0))
    return [f"{task['signature']}\n    return {expression}" for _, expression in ranked]


class Plan(BaseModel):
    has_wiring: Annotated[bool, Measured(lambda untried: untried > 0)]
    is_last_attempt: Annotated[bool, Measured(lambda attempts_left: attempts_left == 1)]


def route(plan: Plan) -> str:
    return "reuse" if plan.has_wiring and not plan.is_last_attempt else "write_new"


PLANNER = Picker(Plan, route)


class Readiness(BaseModel):
    failures: Annotated[int, Measured(lambda name, failed: failed.count(name))]
    words: Annotated[int, Measured(lambda description: len(description.split()))]


CURRICULUM = Picker(Readiness, lambda r: 1 / (1 + r.words) - r.failures)


class Attempt(NamedTuple):
    round: int
    name: str
    route: str
    code: str
    failure: str


class State(Run, total=False):
    """`answer` maps each completed kata to a program. `rounds` names the kata of each round."""

    rounds: Annotated[list[str], operator.add]
    attempts: Annotated[list[Attempt], operator.add]
    choice: Choice[Any]
    kata: Task
    approved: list[Skill]
    route: str
    code: str


def take_stock(state: State, library: Memory, runner: Runner) -> Update:
    task = state["task"]
    katas: list[Any] = [task] if isinstance(task, Mapping) else list(task)
    if not all(isinstance(k, Mapping) and Task.__required_keys__ <= set(k) for k in katas):
        raise ValueError("A kata is a mapping of signature, description and tests.")
    names, known, answer = [name_of(kata) for kata in katas], skills_in(library), {}
    if not katas or len(set(names)) < len(names) or not all(kata["tests"] for kata in katas):
        raise ValueError("Give at least one kata, each with tests and a name of its own.")
    for name, kata in zip(names, katas, strict=True):
        if name in known:
            answer[name] = link(known[name].code, known)
            if failure := first_failure(runner(answer[name], kata["tests"])):
                raise ValueError(f"The library has another {name}: {failure}. Rename the kata.")
    return {"task": katas, "answer": answer}


def propose(
    state: State, judge: Judge, curriculum: Picker[Any], max_visits: int, max_rounds: int
) -> Update:
    completed, rounds = list(state["answer"]), state["rounds"]
    left = [kata for kata in state["task"] if name_of(kata) not in completed]
    due = [kata for kata in left if rounds.count(name_of(kata)) < max_visits]
    if not due or len(rounds) == max_rounds:
        return {"status": "out_of_budget" if left else "done"}
    record = {"completed": completed, "failed": [n for n in rounds if n not in completed]}
    options = [{"name": name_of(k), "description": k["description"], **record} for k in due]
    choice = curriculum.pick(judge, options)
    if broken := [d for d in choice.decisions if d.failure]:
        return {"decisions": broken} | failed(broken[0].reason)
    kata = due[choice.winner]
    return {"kata": kata, "rounds": [name_of(kata)], "choice": choice, "decisions": [choice.best]}


def recall(state: State, judge: Judge, library: Memory, picker: Picker[Any], k: int) -> Update:
    try:
        found = search(library, KIND, state["kata"]["description"], k) if k else []
    except ModelError as error:
        return failed(error)
    skills = [as_skill(entry) for entry in found]
    fits = picker.pick(judge, [question(state["kata"], skill) for skill in skills])
    update: Update = {"decisions": list(fits.decisions)}
    if broken := [d for d in fits.decisions if d.failure]:
        return update | failed(broken[0].reason)
    return update | {"approved": [skills[i] for i in fits.ranking if fits.decisions[i].value]}


def attempts_left(state: State, max_attempts: int) -> int:
    return max_attempts - sum(a.round == len(state["rounds"]) for a in state["attempts"])


def attempt(
    state: State, writer: BaseChatModel, max_attempts: int, max_tokens: int, terse: bool
) -> Update:
    kata, skills = state["kata"], state["approved"]
    earlier = [a for a in state["attempts"] if a.name == name_of(kata)]
    untried = [code for code in wirings(kata, skills) if all(a.code != code for a in earlier)]
    counts = {"untried": len(untried), "attempts_left": attempts_left(state, max_attempts)}
    plan = PLANNER.decide(None, counts)
    update = {"route": plan.value, "decisions": [plan]}
    if plan.value == "reuse":
        return update | {"code": untried[0]}
    written = [a for a in earlier if a.route == "write_new"]
    notes = [f"You may call `{s.signature}` {s.description}" for s in skills]
    notes = [] if terse else [*notes, *(f"Last attempt:\n{a.code}" for a in written[-1:])]
    notes += [f"The last attempt failed: {quote(a.failure)}" for a in written[-1:]]
    try:
        code = write_code(writer, kata, notes, trial=len(written), max_tokens=max_tokens)
    except ModelError as error:
        return update | failed(error)
    return update | {"code": code}


def verify(state: State, library: Memory, runner: Runner, learn: bool) -> Update:
    kata, code, name = state["kata"], state["code"], state["rounds"][-1]
    program = link(code, skills_in(library))
    outcomes = runner(program, kata["tests"])
    decision = CHECKER.decide(None, {"code": code}, context={"outcomes": outcomes})
    tried = Attempt(len(state["rounds"]), name, state["route"], code, first_failure(outcomes))
    update: Update = {"attempts": [tried], "decisions": [decision]}
    if not decision.value:
        return update
    if learn:
        store(library, kata, code)
    return update | {"answer": state["answer"] | {name: program}}


def build(
    judge: Judge,
    writer: BaseChatModel,
    *,
    library: Memory,
    runner: Runner = run_tests,
    picker: Picker[Any] = FIT,
    curriculum: Picker[Any] = CURRICULUM,
    learn: bool = True,
    k: int = 5,
    max_attempts: int = 4,
    max_visits: int = 2,
    max_rounds: int = 100,
    max_tokens: int = 512,
    terse: bool = False,
) -> Graph:
    """Works through one kata or a list of them, adding to `library` unless `learn` is off.

    `picker` reads the descriptions of a `task` and a `skill`, and a true value approves the skill.
    `curriculum` ranks open katas from their `name` and `description`, and `completed` and `failed`.
    """
    if min(max_attempts, max_visits, max_rounds, max_tokens) < 1 or k < 0:
        raise ValueError("max_attempts, max_visits, max_rounds and max_tokens start at 1, k at 0.")
    if k and library.embedder is None:
        raise ValueError("The library cannot be searched. Open it as Memory(path, embedder).")

    def after_verify(state: State) -> str:
        goes_on = state["attempts"][-1].failure and attempts_left(state, max_attempts)
        return "attempt" if goes_on else "propose"

    visits: dict[str, Any] = {"max_visits": max_visits, "max_rounds": max_rounds}
    writing: dict[str, Any] = {"max_attempts": max_attempts, "max_tokens": max_tokens}
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("take_stock", node(take_stock, library=library, runner=runner))
    graph.add_node("propose", node(propose, judge=judge, curriculum=curriculum, **visits))
    graph.add_node("recall", node(recall, judge=judge, library=library, picker=picker, k=k))
    graph.add_node("attempt", node(attempt, writer=writer, terse=terse, **writing))
    graph.add_node("verify", node(verify, library=library, runner=runner, learn=learn))
    graph.add_edge(START, "take_stock")
    graph.add_edge("take_stock", "propose")
    for name, following in [("propose", "recall"), ("recall", "attempt"), ("attempt", "verify")]:
        graph.add_conditional_edges(name, lambda s: "status" in s, {True: END, False: following})
    graph.add_conditional_edges("verify", after_verify, ["attempt", "propose"])
    return bounded(graph.compile(), steps=max_rounds * (2 + 2 * max_attempts) + 4)
