from itertools import product

import pytest
from langchain_core.documents import Document
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from gallery.architectures.common import Run
from gallery.architectures.meta_controller import TOPICS, build
from gallery.legacy import self_rag
from gallery.models import write
from legacy_contract import Contract
from pickers import SetupError
from scripted import Chat, Scorer

ROUTES = ("code", "reply", "shop", "lookup")
KATA = "def double(x):\nReturn twice x.\ndouble(2) == 4"


def triage(*topics):
    """A judge that finds these topics equally likely, and the others impossible."""
    topics = topics or ("question",)
    return Scorer(lambda _: {label: (t in topics) / len(topics) for label, t in TOPICS.items()})


def child(model):
    return lambda state: {"answer": write(model, state["task"]), "status": "done"}


def ending(status, answer=None):
    return lambda state: {"answer": answer, "status": status}


def children(**special):
    return {route: ending("done", route) for route in ROUTES} | special


def trace(result):
    return [(route, returned["status"]) for route, returned in result["trace"]]


class TestContract(Contract):
    def run_with(self, judge=None, writer=None):
        return build(judge or triage(), children(lookup=child(writer or Chat("Yes.")))), "Why?"

    def rejecting(self):
        routes = dict.fromkeys(ROUTES, ending("out_of_budget"))
        circle = {"lookup": "shop", "shop": "lookup"}
        return build(triage(), routes, fallbacks=circle, fall_back_on=["out_of_budget"]), "Why?"

    def test_a_tie_is_recorded(self):
        result = build(triage("purchase", "complaint"), children()).invoke({"task": "Hm."})
        assert result["decisions"][0].readings["topic"].tied


def test_the_table_maps_every_combination_of_features_and_reaches_every_route():
    answers = [
        build(triage(topic), children()).invoke({"task": task})["answer"]
        for task, topic in product([KATA, "Hello."], ["complaint", "purchase", "question"])
    ]
    assert answers == ["code"] * 3 + ["reply", "shop", "lookup"]


def test_only_the_chosen_child_is_called_and_it_gets_the_task_unchanged():
    models, task = {route: Chat(route) for route in ROUTES}, '  A "red"\n{kettle}, canary.'
    graph = build(triage("purchase"), {r: child(m) for r, m in models.items()})
    result = graph.invoke({"task": task})
    assert {r: m.prompts for r, m in models.items() if m.prompts} == {"shop": [task]}
    assert result["usage"]["calls"] == 2


def test_a_lessons_graph_is_a_child_and_its_calls_and_decisions_count_once():
    judge, archive = Scorer(True), RunnableLambda(lambda _: [Document("Ada lives on Mill Road.")])
    rag = self_rag.build(Chat("Mill Road"), judge, retriever=archive, gate=None)
    result = build(triage(), children(lookup=rag)).invoke({"task": "Where does Ada live?"})
    assert (result["answer"], result["usage"]["calls"]) == ("Mill Road", 1 + 1 + len(judge.prompts))
    assert [d.picker for d in result["decisions"]] == ["Triage", "Critique"]
    assert result["trace"][0].result["sources"]


@pytest.mark.parametrize("broken", [ending("failed"), child(Chat(OSError("down"))), lambda _: "?"])
def test_a_failure_goes_to_the_declared_fallback_and_the_trace_shows_it(broken):
    graph = build(triage(), children(lookup=broken), fallbacks={"lookup": "reply"})
    result = graph.invoke({"task": "Why?"})
    assert trace(result) == [("lookup", "failed"), ("reply", "done")]
    assert (result["answer"], result["status"], result["error"]) == ("reply", "done", "")


def test_a_fallback_is_taken_once_and_the_best_answer_so_far_survives():
    routes = children(lookup=ending("failed", "half"), shop=ending("failed"))
    graph = build(triage(), routes, fallbacks={"lookup": "shop", "shop": "reply"})
    result = graph.invoke({"task": "Why?"})
    assert trace(result) == [("lookup", "failed"), ("shop", "failed")]
    assert (result["answer"], result["status"]) == ("half", "failed")


def test_abstaining_is_final_unless_declared_otherwise():
    routes, fallbacks = children(lookup=ending("abstained")), {"lookup": "shop"}
    for statuses, answer in [(["failed"], None), (["abstained"], "shop")]:
        graph = build(triage(), routes, fallbacks=fallbacks, fall_back_on=statuses)
        assert graph.invoke({"task": "Why?"})["answer"] == answer


def test_no_child_runs_when_the_judge_is_down():
    assert build(Chat(RuntimeError("down")), children()).invoke({"task": "Why?"})["trace"] == []


def test_a_setup_error_is_not_hidden_by_a_fallback():
    routes = children(lookup=child(Chat(SetupError("no key"))))
    with pytest.raises(SetupError, match="no key"):
        build(triage(), routes, fallbacks={"lookup": "shop"}).invoke({"task": "Why?"})


def test_a_child_that_pauses_for_a_person_has_not_failed():
    asking = StateGraph(Run).add_node("ask", lambda _: {"answer": interrupt("May I?")})
    asking.add_edge(START, "ask").add_edge("ask", END)
    graph = build(triage(), children(lookup=asking.compile()), fallbacks={"lookup": "shop"})
    graph.checkpointer = InMemorySaver()
    result = graph.invoke({"task": "Why?"}, {"configurable": {"thread_id": "1"}})
    assert (result["__interrupt__"][0].value, result["trace"]) == ("May I?", [])


@pytest.mark.parametrize(
    ("routes", "fallbacks", "why"),
    [
        ({"lookup": ending("done")}, None, "code, reply, shop"),
        (children(), {"shop": "person"}, "No child is given for person"),
        (children(spare=ending("done")), None, "Nothing leads to spare"),
    ],
)
def test_a_table_that_does_not_match_the_children_is_refused(routes, fallbacks, why):
    with pytest.raises(ValueError, match=why):
        build(triage(), routes, fallbacks=fallbacks)
