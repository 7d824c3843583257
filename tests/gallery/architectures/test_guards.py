"""In the retrieval and memory lessons, a failure is never taken for a finding."""

import json
import re
from importlib import import_module

import pytest
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.errors import GraphBubbleUp

from gallery.architectures.graph_memory import Relation
from gallery.tools.memory import Memory
from pickers import SetupError
from scripted import Chat, Scorer, WordEmbeddings

FACT, QUESTION = "Acme Corp was founded by Ann Lee.", "Who founded Acme Corp?"
CUT = AIMessage("It was founded by Ann", response_metadata={"finish_reason": "length"})
RAGS = ["self_rag", "agentic_rag", "corrective_rag", "adaptive_rag", "graph_rag"]
FIXED_LIMIT = [
    "graph_memory",
    "storm",
    "chain_of_verification",
    "episodic_semantic_memory",
    "memgpt",
    "blackboard",
]
PET = {"pet": Relation("person", "animal", "pets", "{s} has a {o}.", "the pet of {s}")}


class Chatty(Chat):
    """A hosted model that needs 200 tokens to finish any reply."""

    def _message(self, reply, request):
        return AIMessage(reply) if self.max_tokens >= 200 else CUT.model_copy()


class Down(WordEmbeddings):
    def __init__(self, error, only_queries=False):
        self.error, self.only_queries = error, only_queries

    def embed_documents(self, texts):
        if not self.only_queries:
            raise self.error
        return WordEmbeddings().embed_documents(texts)

    def embed_query(self, text):
        raise self.error


def agreeable(prompt):
    """A judge's JSON: true, or the first option, though every question needs a search."""
    forms = re.findall(r'^- "(\w+)" \((.*?)\): ', prompt, re.M)
    reply = {k: "true" in form or json.loads(form.split(" or ")[0]) for k, form in forms}
    return json.dumps(
        reply | {"complexity": "no, it needs one search"} if "complexity" in reply else reply
    )


def found(*texts):
    return RunnableLambda(lambda query: [Document(text) for text in texts])


def lesson(name):
    package = "legacy" if name == "self_rag" else "architectures"
    return import_module(f"gallery.{package}.{name}")


def run(name, reader=None, *, embedder=None, retriever=None, **options):
    """With nothing given, the run ends `done`."""
    build, judge = lesson(name).build, Chat(agreeable)
    reader = reader or Chat("goat" if name == "graph_memory" else "Ann Lee")
    embedder, retriever, given = embedder or WordEmbeddings(), retriever or found(FACT), {}
    if name in ("graph_memory", "episodic_semantic_memory", "memgpt"):
        options = {"memory": Memory(embedder=embedder)} | options
    match name:
        case "graph_rag":
            graph = build(reader, judge, documents=[Document(FACT)], embedder=embedder, **options)
        case "graph_memory":
            graph = build(reader, judge, relations=PET, **options)
            notes = ["Ann Lee has a goat.", "Bo Lee has a goat."]
            given = {"notes": notes, "task": "What is the pet of Ann Lee?"}
        case "storm":
            options |= {"retriever": retriever, "related": found(), "embedder": embedder}
            graph, given = build(Chat(QUESTION), reader, judge, **options), {"task": "Acme Corp"}
        case "chain_of_verification":
            writer = options.pop("writer", Chat([FACT, f"{QUESTION} | Ann Lee"]))
            graph = build(writer, judge, retriever=retriever, reader=reader, **options)
        case "episodic_semantic_memory" | "memgpt":
            graph, given = build(reader, judge, **options), {"task": f"{FACT} {QUESTION}"}
        case "blackboard":
            sources = [("register", "founder", "Who founded {firm}?", retriever)]
            graph = build(reader, judge, sources=sources, **options)
            given = {"task": {"firm": "Acme Corp"}}
        case _:
            graph = build(reader, judge, retriever=retriever, **options)
    return graph.invoke({"task": QUESTION} | given)


@pytest.mark.parametrize("name", RAGS + FIXED_LIMIT)
def test_a_cut_off_reply_fails_and_names_a_fix_that_the_user_has(name):
    result = run(name, Chat(CUT))
    assert result["status"] == "failed" and "founded by Ann" not in str(result["answer"])
    assert ("raise max_tokens" if name in RAGS else "answers briefly") in result["error"]


@pytest.mark.parametrize("name", RAGS + FIXED_LIMIT)
def test_a_blank_reply_fails(name):
    result = run(name, Chat(""))
    assert result["status"] == "failed"
    assert "blank" in result["error"] and "another model" in result["error"]


@pytest.mark.parametrize("name", RAGS + FIXED_LIMIT)
def test_a_chatty_model_has_room_to_finish(name):
    assert run(name, Chatty("goat" if name == "graph_memory" else "Ann Lee"))["status"] == "done"


@pytest.mark.parametrize("name", RAGS)
def test_the_users_own_limit_is_kept(name):
    assert "at 30 tokens" in run(name, Chatty("Ann Lee"), max_tokens=30)["error"]


def test_an_embedded_reader_that_runs_on_is_just_stopped():
    assert run("self_rag", Scorer(CUT))["status"] == "done"


def test_one_unfinished_draft_of_several_matters_only_if_no_other_will_do():
    retriever = found("Acme Corp makes anvils.", FACT)
    result = run("self_rag", Chat([CUT, "Ann Lee"]), retriever=retriever)
    assert (result["answer"], result["sources"]) == ("Ann Lee", [Document(FACT)])
    assert run("self_rag", Chat([CUT, "unanswerable"]), retriever=retriever)["status"] == "failed"


@pytest.mark.parametrize("script", [[CUT], [FACT, ""], [FACT, CUT]])
def test_an_unfinished_draft_or_plan_does_not_drop_a_claim_in_silence(script):
    assert run("chain_of_verification", writer=Chat(script))["status"] == "failed"


def test_an_article_keeps_the_sentences_that_were_finished():
    def author(prompt):
        return "Ann Lee" if prompt.startswith("Passage") else CUT if "anvils" in prompt else FACT

    result = run("storm", Chat(author), retriever=found("Acme Corp makes anvils.", FACT))
    assert (result["status"], result["answer"]) == ("failed", f"## Overview\n{FACT} [1]")


def test_a_note_that_got_a_blank_reply_can_be_heard_again():
    memory = Memory(embedder=WordEmbeddings())
    run("graph_memory", Chat(""), memory=memory)
    assert run("graph_memory", memory=memory)["answer"] == "goat"


def test_a_blank_list_of_entities_is_not_kept():
    store = Memory()
    assert run("graph_rag", Chat(["", "Ann Lee"]), store=store)["status"] == "done"
    assert store.entries() == []


def searching(name, error, only_queries=False):
    embedder = Down(error, only_queries)
    if name in ("graph_rag", "graph_memory", "storm", "episodic_semantic_memory"):
        return run(name, embedder=embedder)
    if name == "memgpt":
        return run(name, Chat("unanswerable"), embedder=embedder)
    return run(name, retriever=RunnableLambda(embedder.embed_query))


@pytest.mark.parametrize("only_queries", [False, True])
@pytest.mark.parametrize("name", RAGS + FIXED_LIMIT)
def test_an_outage_of_the_search_fails(name, only_queries):
    result = searching(name, ConnectionError("503"), only_queries)
    assert result["status"] == "failed" and "503" in result["error"]


def test_an_outage_while_choosing_a_walk_fails():
    memory = Memory(embedder=WordEmbeddings())
    run("graph_memory", memory=memory)
    memory.embedder = Down(ConnectionError("503"))
    assert run("graph_memory", memory=memory)["status"] == "failed"


@pytest.mark.parametrize("kind", [SetupError, GraphBubbleUp])
@pytest.mark.parametrize("name", RAGS + FIXED_LIMIT)
def test_a_bad_setup_and_a_pause_are_no_outage(name, kind):
    with pytest.raises(kind):
        searching(name, kind("let me through"))


@pytest.mark.parametrize(
    ("name", "argument", "picker", "value"),
    [
        ("corrective_rag", "picker", "GRADER", True),
        ("agentic_rag", "picker", "NEXT_MOVE", True),
        ("chain_of_verification", "picker", "EDITOR", True),
        ("episodic_semantic_memory", "picker", "REVISER", False),
        ("memgpt", "picker", "ACTOR", True),
        ("self_rag", "gate", "GATE", "no"),
        ("agentic_rag", "gate", "GATE", "no"),
        ("graph_memory", "picker", "ALIAS", "no"),
        ("storm", "picker", "SUPPORT", "no"),
        ("blackboard", "picker", "SCHEDULER", "no"),
    ],
)
def test_a_picker_that_gives_the_wrong_kind_of_value_is_refused(name, argument, picker, value):
    wrong = getattr(lesson(name), picker).with_composer(lambda features: value)
    with pytest.raises(ValueError, match=f"The picker gave {value!r}. It must give"):
        run(name, **{argument: wrong})


def test_a_label_of_the_users_own_still_runs_with_a_warning():
    own = lesson("corrective_rag").GRADER.with_composer(lambda features: "off_topic")
    with pytest.warns(UserWarning, match="off_topic"):
        assert run("corrective_rag", picker=own)["status"] == "abstained"
