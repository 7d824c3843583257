"""Multi-agent supervisor

Exported from notebooks/05_multi_agent.ipynb. Make changes there.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from langchain_core.language_models import BaseChatModel

from gallery.architectures.common import Graph, failed
from gallery.architectures.multi_agent import (
    Specialist,
    State,
    build,
    consult,
    draft,
    progress,
    supervisor,
)
from gallery.experiments import Arm, Experiment, Result
from gallery.models import Models
from gallery.worlds.helpdesk.cases import (
    Case,
    cases,
    check_reply,
)
from pickers import Ask, Judge, Measured, Picker, make_schema

__all__ = ["EXPERIMENT"]


def entails(hypothesis: str) -> str:
    return f"Premise: {{task}}\nHypothesis: {hypothesis}\nDoes the premise entail the hypothesis?"


DELIVERY = Ask(entails("The customer asks when an item will come."))
MONEY = Ask(entails("The customer asks about money."))
MISHAP = Ask(
    "Report: {findings}\nWhat does the report say about the item?",
    labels={
        "missing": True,
        "broken": True,
        "unavailable": True,
        "arriving soon": False,
        "nothing": False,
    },
)


def help_desk(case: Case) -> list[Specialist]:
    track, payment, voucher = ([tool] for tool in case.tools.values())
    return [
        Specialist("orders", DELIVERY, "Track the order.", track),
        Specialist("billing", MONEY, "Look up the payment.", payment),
        Specialist("policy", MISHAP, "", voucher, reads=["findings"]),
    ]


Steps = list[tuple[Case, dict[str, str], str]]


def ideal_steps(model: BaseChatModel) -> Steps:
    """Each tuning case at each stage: the findings so far, and who should go next."""
    steps = []
    for case in cases(seed=1, n=30):
        findings: dict[str, str] = {}
        for specialist in help_desk(case):
            if specialist.name in case.facts:
                steps.append((case, dict(findings), specialist.name))
                findings[specialist.name] = consult(specialist, model, case.ticket, findings)
        steps.append((case, findings, "writer"))
    return steps


def calibrated_supervisor(model: BaseChatModel, steps: Steps) -> Picker[Any]:
    examples = []
    for case, findings, _ in steps:
        if not findings:
            right = {f"needs_{name}": name in case.facts for name in ("orders", "billing")}
        elif "policy" not in findings:
            right = {"needs_policy": "policy" in case.facts}
        else:
            continue
        examples.append((progress(case.ticket, findings), right))
    rival = {"needs_orders": [entails("The customer is waiting for a delivery.")]}
    return supervisor(help_desk(steps[0][0])).calibrate(
        model, examples, wordings=rival, cautious=False
    )


REPLIES = [
    (
        "Order 472. Is my fan coming?",
        "The fan fell off the truck. A voucher for 5 euros is due.",
        "Your fan fell off the truck. A voucher for 5 euros is due.",
    ),
    (
        "Order 310. What did it cost? Where is my toaster?",
        "The toaster is due on Sunday. The charge for order 310 was 230 euros.",
        "Your toaster is due on Sunday. The charge was 230 euros.",
    ),
]


def staffed(models: Models, case: Case, judge: Judge, picker: Picker[Any]) -> Graph:
    return build(
        models.writer,
        judge,
        team=help_desk(case),
        worker=models.judge,
        picker=picker,
        examples=REPLIES,
        max_tokens=64,
    )


ACTIONS = {
    "orders": "track where the order is",
    "billing": "look up how much was charged",
    "policy": "find the voucher for a lost, damaged or sold out item",
    "writer": "reply, as everything is known",
}


@cache
def next_action(used: frozenset[str]) -> Picker[Any]:
    labels = {label: name for name, label in ACTIONS.items() if name not in used}
    wording = "Ticket: {task}\nResults so far: {findings}\nWhat should the help desk do next?"
    action = {"wording": wording, "options": list(labels.values()), "labels": labels}
    return Picker(make_schema("Step", {"action": action}), lambda step: step.action)


def calibrated_agent(model: BaseChatModel, steps: Steps) -> dict[frozenset[str], Picker[Any]]:
    """A picker for each set of used tools that the tuning cases reach."""
    examples = defaultdict(list)
    for case, findings, turn in steps:
        examples[frozenset(findings)].append((progress(case.ticket, findings), {"action": turn}))
    rival = {"action": ["Customer: {task}\nWe have found: {findings}\nWhat is still to be done?"]}
    return {
        used: next_action(used).calibrate(model, seen, wordings=rival, cautious=False)
        for used, seen in examples.items()
    }


def one_agent(
    case: Case, judge: Judge, *, models: Models, pickers: Mapping[frozenset[str], Picker[Any]]
) -> Result:
    jobs = {specialist.name: specialist for specialist in help_desk(case)}
    findings: dict[str, str] = {}
    while len(used := frozenset(findings)) < len(jobs):
        step = pickers.get(used, next_action(used)).decide(judge, progress(case.ticket, findings))
        if not step.ok:
            return {"answer": None} | failed(step.reason)
        if step.value == "writer":
            break
        findings[step.value] = consult(jobs[step.value], models.judge, case.ticket, findings)
    state = State(task=case.ticket, findings=findings, turns=[*findings, "writer"])
    reply = draft(state, writer=models.writer, examples=REPLIES, max_tokens=64)
    return {**state, "status": "done" if reply.get("answer") else "failed", "answer": None} | reply


def arms(models: Models) -> Mapping[str, Arm[Case]]:
    steps = ideal_steps(models.judge)
    always: Any = Measured(lambda: True)
    everyone = supervisor([replace(member, need=always) for member in help_desk(steps[0][0])])

    def led_by(picker: Picker[Any]) -> Arm[Case]:
        return lambda case, judge: staffed(models, case, judge, picker).invoke(
            {"task": case.ticket}
        )

    return {
        "architecture": led_by(calibrated_supervisor(models.judge, steps)),
        "baseline": partial(
            one_agent, models=models, pickers=calibrated_agent(models.judge, steps)
        ),
        "everyone": led_by(everyone),
    }


EXPERIMENT = Experiment(
    tasks=cases,
    arms=arms,
    check=check_reply,
    coin_flip=("needs_orders", "needs_billing", "needs_policy"),
)
