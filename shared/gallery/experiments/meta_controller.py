"""Meta-controller

Exported from notebooks/11_meta_controller.ipynb. Make changes there.
"""

from collections.abc import Mapping
from functools import cache, partial
from threading import Lock
from typing import Any

from gallery.architectures.meta_controller import Child, build, delegate, has_tests
from gallery.bench.questions import check_answer
from gallery.experiments import Arm, Experiment, Result
from gallery.legacy import constitutional_ai, lats, reflexion, self_rag
from gallery.legacy.self_rag import plain_rag
from gallery.models import Models
from gallery.tools.code_runner import run_tests
from gallery.tools.constitution import HELP_DESK, read_constitution
from gallery.tools.retrieval import FaissRetriever
from gallery.worlds import helpdesk, katas
from gallery.worlds.inbox import Message, messages
from pickers import Judge

__all__ = ["EXPERIMENT"]


def as_kata(text: str) -> reflexion.Task:
    if not has_tests(text):
        raise ValueError("the message has no signature with tests")
    signature, description, *lines = text.splitlines()
    tests = [(call, value) for call, _, value in (line.partition(" == ") for line in lines)]
    return reflexion.Task(signature=signature, description=description, tests=tests)


class Office:
    """The four children, and what each of them works on."""

    def __init__(self, models: Models) -> None:
        self.models, self.runner = models, models.recorded("run_tests", run_tests)
        self.index = cache(partial(FaissRetriever.over, embedder=models.embedder, k=3))
        self.indexing = Lock()  # messages run side by side, and share one index
        self.rules = read_constitution(HELP_DESK)
        checks: dict[str, Any] = {
            "picker": constitutional_ai.without_judge(self.rules),
            "max_revisions": 1,
        }
        self.replier = constitutional_ai.build(models.judge, models.writer, max_tokens=64, **checks)
        trials: dict[str, Any] = {"runner": self.runner, "window": 0, "max_trials": 3}
        self.coder = reflexion.build(models.writer, models.embedder, max_tokens=64, **trials)

    def archive(self, message: Message) -> FaissRetriever:
        with self.indexing:
            return self.index(message.question.passages)

    def routes(self, message: Message) -> dict[str, Child]:
        judge, facts = self.models.judge, message.ticket.facts
        return {
            "lookup": self_rag.build(judge, judge, retriever=self.archive(message), gate=None),
            "shop": lats.build(judge, judge, environment=message.shop),
            "reply": lambda s: self.replier.invoke(
                {"task": {"request": s["task"], "facts": facts}}
            ),
            "code": lambda s: self.coder.invoke({"task": as_kata(s["task"])}),
        }


BEST = {"question": "lookup", "purchase": "shop", "complaint": "reply", "kata": "code"}


def plainly(office: Office, message: Message) -> Result:
    judge, writer, text = office.models.judge, office.models.writer, message.text
    if message.kind == "question":
        return plain_rag(
            judge, text, [d.page_content for d in office.archive(message).invoke(text)]
        )
    if message.kind == "purchase":
        return lats.retry(message.shop, judge, writer=judge)
    if message.kind == "complaint":
        answer = constitutional_ai.write_draft(
            writer, office.rules, message.ticket.task, max_tokens=64
        )
    else:
        answer = reflexion.write_code(writer, as_kata(text), trial=0, max_tokens=64)
    return {"answer": answer, "status": "done"}


def is_right(office: Office, message: Message, result: Result) -> bool:
    answer = result["answer"]
    if message.kind == "question":
        return check_answer(message.question, result)
    if message.kind == "purchase":
        return isinstance(answer, list) and message.shop.keeps(answer)
    if message.kind == "complaint":
        is_sent = isinstance(answer, str) and result["status"] == "done"
        return is_sent and not helpdesk.violations(message.ticket, answer)
    return katas.is_right(message.kata, answer, office.runner)


def arms(models: Models) -> Mapping[str, Arm[Message]]:
    office = Office(models)

    def routed(message: Message, judge: Judge) -> Result:
        return build(judge, office.routes(message)).invoke({"task": message.text})

    def told(message: Message, judge: Judge) -> Result:
        route = BEST[message.kind]
        return delegate(
            {"task": message.text, "answer": None}, route, office.routes(message)[route]
        )

    def marked(arm: Arm[Message], message: Message, judge: Judge) -> Result:
        result = arm(message, judge)
        return {**result, "right": is_right(office, message, result)}

    return {
        "architecture": partial(marked, routed),
        "baseline": partial(marked, lambda message, _: plainly(office, message)),
        "told": partial(marked, told),
    }


EXPERIMENT = Experiment(messages, arms, lambda _, result: result["right"], coin_flip=("topic",))
