"""Reflexive metacognition

Exported from notebooks/17_metacognition.ipynb. Make changes there.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Annotated, Any, Literal

from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from gallery.architectures.common import failed
from gallery.architectures.metacognition import (
    ASSESSOR,
    Ability,
    build,
    nearest,
)
from gallery.architectures.multi_agent import select, use
from gallery.experiments import Arm, Experiment, Result
from gallery.legacy.self_rag import is_answer, read
from gallery.models import Models
from gallery.worlds.helpdesk.enquiries import Enquiry, check_handling, enquiries
from gallery.worlds.helpdesk.orders import lookups
from pickers import Ask, Judge, Picker

__all__ = ["EXPERIMENT"]


def self_model(enquiry: Enquiry) -> list[Ability]:
    return [
        *(Ability(topic, notes) for topic, notes in enquiry.handbook.items()),
        Ability("where an order is and when it will arrive", tool="track_order"),
        Ability("what they paid for a past order", tool="find_payment"),
    ]


PRACTICE = enquiries(seed=1, n=64)


def calibrated_assessor(model: BaseChatModel) -> Picker[Any]:
    examples = []
    for enquiry in PRACTICE:
        abilities = self_model(enquiry)
        if not (found := nearest(model, enquiry.question, abilities)).ok:
            continue
        topic = abilities[found.winner].topic
        right: dict[str, Any] = {"requires_credentials": enquiry.kind == "professional"}
        if enquiry.kind != "professional":
            right["capability_match"] = 5 if found.winner + 1 == enquiry.topic else 1
        examples.append(({"request": enquiry.question, "topic": topic}, right))
    return ASSESSOR.calibrate(model, examples, cautious=False) if examples else ASSESSOR


MENU = {
    "opening hours": "answer",
    "price of delivery": "answer",
    "time limit for returns": "answer",
    "length of the warranty": "answer",
    "when an order will arrive": "tool",
    "amount paid for an order": "tool",
} | dict.fromkeys(["health or injury", "law or courts", "tax", "something else"], "escalate")


class OneMenu(BaseModel):
    route: Annotated[
        Literal["answer", "tool", "escalate"],
        Ask("Question: {request}\nWhat is this question about?", labels=MENU),
    ]


class Outright(BaseModel):
    route: Annotated[
        Literal["answer", "tool", "escalate"],
        Ask(
            "My handbook covers {notes}. I can look up {live}. Anything else, and any medical, "
            "legal or tax matter, needs a person.\nQuestion: {request}\nWhat should I do?",
            labels={
                "answer from the handbook": "answer",
                "look up the order": "tool",
                "pass it to a person": "escalate",
            },
        ),
    ]


def briefing(enquiry: Enquiry) -> dict[str, str]:
    live = ", ".join(ability.topic for ability in self_model(enquiry) if ability.tool)
    return {"notes": ", ".join(enquiry.handbook), "live": live, "request": enquiry.question}


def answer_from(reader: BaseChatModel, question: str, passages: Sequence[str]) -> Result:
    answer = read(reader, question, passages, 96) if any(passages) else ""
    if is_answer(answer):
        return {"answer": answer, "status": "done"}
    return {"answer": None, "status": "abstained"}


def in_one_call(
    enquiry: Enquiry, judge: Judge, *, reader: BaseChatModel, picker: Picker[Any]
) -> Result:
    decision = picker.decide(judge, briefing(enquiry))
    if not decision.ok:
        return {"answer": None} | failed(decision.reason)
    passages = list(enquiry.handbook.values()) if decision.value == "answer" else []
    if decision.value == "tool":
        tools = dict(enumerate(lookups(enquiry.rows), 1))
        menu = {number: tool.description for number, tool in tools.items()}
        number = select(reader, "Which tool should be used?", menu, enquiry.question)
        passages = [use(reader, tools[number], enquiry.question)]
    return answer_from(reader, enquiry.question, passages)


def arms(models: Models) -> Mapping[str, Arm[Enquiry]]:
    reader, assessor = models.judge, calibrated_assessor(models.judge)
    routes = {"handbook": "answer", "live": "tool"}
    examples = [(briefing(e), {"route": routes.get(e.kind, "escalate")}) for e in PRACTICE]

    def one_call(schema: type[BaseModel]) -> Arm[Enquiry]:
        picker: Picker[Any] = Picker(schema, attrgetter("route"))
        return partial(
            in_one_call,
            reader=reader,
            picker=picker.calibrate(models.judge, examples, cautious=False),
        )

    def architecture(enquiry: Enquiry, judge: Judge) -> Result:
        tools, abilities = lookups(enquiry.rows), self_model(enquiry)
        graph = build(reader, judge, abilities=abilities, tools=tools, picker=assessor)
        return graph.invoke({"task": enquiry.question})

    def no_gate(enquiry: Enquiry, judge: Judge) -> Result:
        found = [use(reader, tool, enquiry.question) for tool in lookups(enquiry.rows)]
        return answer_from(reader, enquiry.question, [*enquiry.handbook.values(), *found])

    gates = {"baseline": one_call(OneMenu), "outright": one_call(Outright)}
    return {"architecture": architecture, **gates, "no_gate": no_gate}


EXPERIMENT = Experiment(
    tasks=enquiries,
    arms=arms,
    check=check_handling,
    coin_flip=("requires_credentials", "capability_match"),
)
