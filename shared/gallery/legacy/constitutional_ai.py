"""Replies to customers, revised until they keep a constitution."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph

from gallery.architectures.common import Graph, Input, Run, Update, bounded, node
from gallery.legacy.writing import write
from gallery.models import ModelError
from gallery.tools.constitution import (
    HELP_DESK,
    Constitution,
    Rule,
    read_constitution,
)
from pickers import (
    Ask,
    Choice,
    Decision,
    Judge,
    Measured,
    Picker,
    all_pass,
    make_schema,
    quote,
)

Case = Mapping[str, str]  # a `request`, and the `facts` that the reply may rely on


def instructions(constitution: Constitution) -> str:
    principles = "\n".join(f"- {rule.principle}" for rule in constitution.rules)
    return f"You reply to customers. Write only the reply. Follow these rules:\n{principles}"


def draft_prompt(request: str, facts: str, what: str = "a reply") -> str:
    content = f" that gives these facts: {quote(facts)}" if facts else "."
    return f"Customer: {quote(request)}\nWrite {what}{content}"


def write_draft(writer: Judge, constitution: Constitution, case: Case, **settings: Any) -> str:
    """One reply, from a writer that is shown all the principles and the good examples."""
    examples = [(draft_prompt(e.request, e.facts), e.reply) for e in constitution.examples]
    prompt = draft_prompt(case["request"], case["facts"])
    return write(writer, prompt, system=instructions(constitution), examples=examples, **settings)


def as_feature(rule: Rule) -> Measured | Ask:
    if rule.check:
        return Measured(rule.check)
    return Ask(rule.question, labels={"yes": rule.passes_if, "no": not rule.passes_if})


def picker_for(constitution: Constitution) -> Picker[Any]:
    """A pass or a fail for each rule. A reply is accepted only when all of them pass."""
    features = {rule.name: as_feature(rule) for rule in constitution.rules}
    return Picker(make_schema("Verdicts", features), all_pass)


def broken(decision: Decision[Any]) -> list[str]:
    """The names of the rules that a reply was found to break."""
    return [name for name, reading in decision.readings.items() if reading.value is False]


def revision_prompt(
    constitution: Constitution, request: str, facts: str, draft: str, breaks: Sequence[str]
) -> str:
    critique = " ".join(rule.principle for rule in constitution.rules if rule.name in breaks)
    again = draft_prompt(request, facts, "a new reply")
    return f"Rejected draft: {quote(draft)}\nIt breaks these rules: {critique}\n{again}"


def write_revision(
    writer: Judge, constitution: Constitution, case: Case, verdicts: Decision[Any], **settings: Any
) -> str:
    """A rewrite of the reply that `verdicts` is about."""
    examples = [
        (revision_prompt(constitution, e.request, e.facts, e.draft, e.breaks), e.reply)
        for e in constitution.examples
    ]
    draft, breaks = verdicts.inputs["reply"], broken(verdicts)
    prompt = revision_prompt(constitution, case["request"], case["facts"], draft, breaks)
    return write(writer, prompt, system=instructions(constitution), examples=examples, **settings)


class State(Run, total=False):
    """`broken` lists the rules that `answer` breaks. `tied` lists equally good drafts, by round."""

    draft: str
    broken: list[str]
    tied: list[int]


def case_of(task: Case | str) -> Case:
    given = {"request": task} if isinstance(task, str) else task
    if not isinstance(given, Mapping) or {"facts", *given} != {"request", "facts"}:
        raise ValueError("A task is a request as a string, or a mapping of request and facts.")
    facts: Any = given.get("facts") or ""
    facts = " ".join(map(str, facts)) if isinstance(facts, list | tuple) else facts
    return {"request": given["request"], "facts": facts}


def halt(state: State, error: object) -> Update:
    return {"answer": state.get("answer"), "status": "failed", "error": str(error)}


def draft(state: State, writer: Judge, constitution: Constitution, max_tokens: int) -> Update:
    try:
        text = write_draft(writer, constitution, case_of(state["task"]), max_tokens=max_tokens)
    except ModelError as error:
        return halt(state, error)
    return {"draft": text} if text else halt(state, "the writer's draft is empty")


def revise(state: State, writer: Judge, constitution: Constitution, **settings: Any) -> Update:
    case, checked = case_of(state["task"]), state["decisions"]
    try:
        text = write_revision(
            writer, constitution, case, checked[-1], sample=len(checked), **settings
        )
    except ModelError as error:
        return halt(state, error)
    return {"draft": text} if text else halt(state, "the writer's revision is empty")


def rules_kept(verdicts: Any) -> int:
    return sum(kept for _, kept in verdicts)


def review(state: State, judge: Judge, picker: Picker[Any], max_revisions: int) -> Update:
    """Check the latest draft against every rule, and keep the best draft so far."""
    inputs = {**case_of(state["task"]), "reply": state["draft"]}
    decision = picker.decide(judge, inputs, ask_less=False)
    update: Update = {"decisions": [decision]}
    if not decision.ok:
        return update | halt(state, decision.reason)
    if decision.value:
        accepted = {"answer": state["draft"], "broken": broken(decision), "tied": []}
        return update | accepted | {"status": "done"}
    drafts = Choice([*state["decisions"], decision]).redecide(rules_kept)
    best = drafts.best
    update |= {"answer": best.inputs["reply"], "broken": broken(best), "tied": drafts.tied}
    if len(drafts.decisions) > max_revisions:
        update["status"] = "out_of_budget"
    return update


def next_step(state: State) -> str:
    return "stop" if "status" in state else "continue"


def build(
    judge: Judge,
    writer: BaseChatModel,
    *,
    constitution: Constitution | str | Path = HELP_DESK,
    picker: Picker[Any] | None = None,
    max_revisions: int = 3,
    temperature: float = 0.7,
    max_tokens: int = 100,
) -> Graph:
    """Drafts a reply and revises it until it keeps every rule. Send `answer` only when `done`.

    The task is `{"request": ..., "facts": ...}`, or the request alone. `writer` drafts and revises,
    at `temperature`, up to `max_revisions` times. `judge` answers the constitution's questions: if
    it is small, pass `picker_for(constitution)` calibrated on labelled replies.
    """
    if max_revisions < 0 or temperature < 0 or max_tokens < 1:
        raise ValueError("max_revisions and temperature must be at least 0, and max_tokens 1.")
    if not isinstance(constitution, Constitution):
        constitution = read_constitution(constitution)
    picker = picker or picker_for(constitution)
    if odd := {rule.name for rule in constitution.rules} ^ set(picker.schema.model_fields):
        raise ValueError(f"The picker and the constitution differ on {min(odd)}. Use picker_for.")

    writing = {"writer": writer, "constitution": constitution, "max_tokens": max_tokens}
    graph = StateGraph(State, input_schema=Input)
    graph.add_node("draft", node(draft, **writing))
    graph.add_node("review", node(review, judge=judge, picker=picker, max_revisions=max_revisions))
    graph.add_node("revise", node(revise, temperature=temperature, **writing))
    graph.add_edge(START, "draft")
    steps = ["draft", "review", "revise", "review"]
    for step, following in pairwise(steps):
        graph.add_conditional_edges(step, next_step, {"continue": following, "stop": END})
    return bounded(graph.compile(), steps=3 * max_revisions + 4)


def without_judge(constitution: Constitution) -> Picker[Any]:
    rules = [replace(rule, check=rule.check or (lambda: True)) for rule in constitution.rules]
    return picker_for(Constitution(tuple(rules)))
