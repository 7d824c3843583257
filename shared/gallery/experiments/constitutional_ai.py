"""Constitutional AI: check every reply against written rules, and revise it until it passes

Exported from notebooks/32_constitutional_ai.ipynb. Make changes there.
"""

from dataclasses import replace
from typing import Any

from gallery.architectures.constitutional_ai import (
    Case,
    build,
    picker_for,
    rules_kept,
    write_draft,
)
from gallery.experiments import Arm, Experiment, Result
from gallery.models import Models
from gallery.tools.constitution import HELP_DESK, Constitution, read_constitution
from gallery.worlds import helpdesk
from gallery.worlds.helpdesk.shorthand import in_shorthand, shorthand_tasks
from pickers import Choice, Decision, Judge, Picker

__all__ = ["EXPERIMENT"]


def as_inputs(specimen: helpdesk.Specimen) -> dict[str, str]:
    return in_shorthand(specimen.ticket).task | {"reply": specimen.reply}


def calibrated(constitution: Constitution, judge: Judge) -> Picker[Any]:
    """The picker, fitted on a tuning seed for those judged rules that the specimens label."""
    judged = [rule.name for rule in constitution.rules if rule.question]
    examples = []
    for specimen in helpdesk.specimens(seed=9, n=40):
        inputs, keeps = as_inputs(specimen), specimen.keeps
        examples.append((inputs, {name: keeps[name] for name in judged if name in keeps}))
        if "facts" in judged and all(keeps.values()):
            cut_short = specimen.reply.rpartition(". ")[0] + "."
            examples.append((inputs | {"reply": cut_short}, {"facts": False}))
    picker = picker_for(constitution)
    return picker.calibrate(judge, examples, cautious=False) if examples[0][1] else picker


REVISIONS = 2


def resample(
    case: Case, judge: Judge, writer: Judge, constitution: Constitution, picker: Picker[Any]
) -> Result:
    """Up to three independent drafts, stopping at the first that passes."""
    decisions: list[Decision[Any]] = []
    for sample in range(1 + REVISIONS):
        heat = 0.7 if sample else 0.0
        reply = write_draft(
            writer, constitution, case, temperature=heat, sample=sample, max_tokens=100
        )
        decisions.append(decision := picker.decide(judge, {**case, "reply": reply}))
        if not decision.ok:
            return {"answer": None, "status": "failed", "error": decision.reason}
        if decision.value:
            return {"answer": reply, "status": "done", "decisions": decisions}
    best = Choice(decisions).redecide(rules_kept).best
    return {"answer": best.inputs["reply"], "status": "out_of_budget", "decisions": decisions}


def without_judge(constitution: Constitution) -> Picker[Any]:
    rules = [replace(rule, check=rule.check or (lambda: True)) for rule in constitution.rules]
    return picker_for(Constitution(tuple(rules)))


def arms_for(constitution: Constitution, models: Models) -> dict[str, Arm[helpdesk.Ticket]]:
    fitted = calibrated(constitution, models.judge)

    def loop(picker: Picker[Any]) -> Arm[helpdesk.Ticket]:
        settings: dict[str, Any] = {"max_revisions": REVISIONS, "strike_out": True}
        return lambda ticket, judge: build(
            judge, models.writer, constitution=constitution, picker=picker, **settings
        ).invoke({"task": ticket.task})

    def baseline(ticket: helpdesk.Ticket, judge: Judge) -> Result:
        reply = write_draft(models.writer, constitution, ticket.task, max_tokens=100)
        return {"answer": reply, "status": "done"}

    return {
        "architecture": loop(fitted),
        "baseline": baseline,
        "resampling": lambda t, judge: resample(t.task, judge, models.writer, constitution, fitted),
        "code_alone": loop(without_judge(constitution)),
    }


def sent_and_sound(ticket: helpdesk.Ticket, result: Result) -> bool:
    return result["status"] == "done" and not helpdesk.violations(ticket, result["answer"])


def experiment_for(constitution: Constitution) -> Experiment[helpdesk.Ticket]:
    return Experiment(
        tasks=shorthand_tasks,
        arms=lambda models: arms_for(constitution, models),
        check=sent_and_sound,
        coin_flip=[rule.name for rule in constitution.rules if rule.question],
    )


EXPERIMENT = experiment_for(read_constitution(HELP_DESK))
