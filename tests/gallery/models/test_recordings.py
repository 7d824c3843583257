import itertools
import json
import operator
import threading
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from gallery import paths
from gallery.models import connect, tape, write
from gallery.models.errors import NotRecorded
from gallery.models.recorded import RecordedChat, RecordedEmbeddings
from gallery.models.tape import Tape
from gallery.runtime.usage import metering
from pickers import Picker, SetupError, all_pass, make_schema
from scripted import Chat, WordEmbeddings


@pytest.fixture(autouse=True)
def recording(monkeypatch, tmp_path):
    monkeypatch.setenv("GALLERY_RECORDINGS", str(tmp_path))
    return tmp_path / "lesson.jsonl"


@pytest.fixture
def real():
    """A model that never says the same thing twice."""
    numbers = itertools.count()
    return Chat(lambda prompt: f"reply {next(numbers)}")


def behind(mode, real, **options):
    def send(messages, request, stream):
        return real.invoke(messages)

    return RecordedChat(model_name="m@1", tape=Tape("lesson", mode, **options), send=send)


def test_each_mode_does_what_its_row_says(real, recording, capsys):
    assert write(behind("record", real), "a") == "reply 0"
    committed = recording.read_bytes()
    for mode in ("replay", "auto", "record"):
        assert write(behind(mode, real), "a") == "reply 0"
    assert write(behind("live", real), "a") == "reply 1"
    auto = behind("auto", real)
    assert [write(auto, "b"), write(auto, "c"), write(behind("auto", real), "b")] == [
        "reply 2",
        "reply 3",
        "reply 2",
    ]
    assert capsys.readouterr().err.count("for real") == 1
    assert recording.read_bytes() == committed
    with pytest.raises(NotRecorded):
        write(behind("replay", real), "b")
    assert (
        write(behind("record", real, fresh=True), "a")
        == write(behind("replay", real), "a")
        == "reply 4"
    )


def test_a_miss_shows_the_nearest_request_and_is_not_taken_for_an_outage(real):
    def gate(question):
        return Picker(make_schema("S", {"red": question}), all_pass, repairs=0)

    write(behind("record", real), "Something else entirely")
    gate("Is it red?").decide(behind("record", real), {"text": "a rose"})
    with pytest.raises(NotRecorded, match=r"\n-.*Is it red\?.*\n\+.*Is it crimson\?"):
        gate("Is it crimson?").decide(behind("replay", real), {"text": "a rose"})


def test_samples_of_one_prompt_in_parallel_branches_replay_in_any_order(real):
    class State(TypedDict):
        samples: list[int]
        replies: Annotated[dict, operator.or_]

    def run(model, samples):
        graph = StateGraph(State)
        graph.add_node(
            "say", lambda i: {"replies": {i: write(model, "Roll", temperature=1, sample=i)}}
        )
        graph.add_conditional_edges(START, lambda state: [Send("say", i) for i in state["samples"]])
        return graph.compile().invoke({"samples": samples})["replies"]

    recorded = run(behind("record", real), list(range(16)))
    assert len(set(recorded.values())) == 16
    assert run(behind("replay", None), list(range(15, -1, -1))) == recorded


def test_one_request_made_twice_at_once_gets_one_answer(real):
    model, together = behind("record", real), threading.Barrier(4)
    threads = [
        threading.Thread(target=lambda: (together.wait(), write(model, "a"))) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(real.prompts) == 1


def test_the_key_has_settings_but_no_ids_or_line_endings(real):
    def talk(mode, id, end):
        call = AIMessage("", tool_calls=[{"name": "f", "args": {}, "id": id}], id=id)
        messages = [HumanMessage(f"a{end}b", id=id), call, ToolMessage("r", tool_call_id=id)]
        return behind(mode, real).invoke(messages)

    live, replayed = talk("record", "1", "\n"), talk("replay", "2", "\r\n")
    assert live.text == replayed.text
    assert [m.response_metadata["replayed"] for m in (live, replayed)] == [False, True]
    model = behind("record", real)
    assert (
        len({write(model, "a"), write(model, "a", temperature=1), write(model, "a", max_tokens=9)})
        == 3
    )


def test_a_call_is_counted_once_with_its_recorded_tokens(real):
    for mode in ("record", "replay"):
        with metering() as outer, metering() as inner:
            write(behind(mode, real), "one two three")
        assert outer.usage == inner.usage == {"calls": 1, "input_tokens": 3, "output_tokens": 1}


@pytest.mark.parametrize("kept", [5, -30, -1])
def test_recording_resumes_after_a_write_was_cut_short(real, recording, kept):
    for prompt in "ab":
        write(behind("record", real), prompt)
    recording.write_bytes(recording.read_bytes()[:kept])
    replies = [write(behind("record", real), prompt) for prompt in "abc"]
    assert [write(behind("replay", None), prompt) for prompt in "abc"] == replies
    assert len(real.prompts) == {5: 5, -30: 4, -1: 3}[kept]
    assert json.loads(recording.read_text("utf-8").partition("\n")[0]) == tape.HEADER


def test_a_damaged_or_newer_recording_is_named(recording):
    recording.write_text('{"format": "picker-gallery recording", "version": 2}\n', "utf-8")
    with pytest.raises(SetupError, match="version 2"):
        connect("lesson")
    recording.write_text("<<<<<<< HEAD\n", "utf-8")
    with pytest.raises(SetupError, match="line 1"):
        connect("lesson")


def test_embeddings_and_tools_replay_with_nothing_behind_them():
    live = RecordedEmbeddings("e", Tape("lesson", "record"), WordEmbeddings).embed_documents(
        ["a b", "c"]
    )
    assert (
        RecordedEmbeddings("e", Tape("lesson", "replay"), None).embed_documents(["c", "a b"])
        == live[::-1]
    )
    assert connect("lesson", mode="record").recorded("add", operator.add)(1, 2) == 3
    assert connect("lesson", mode="replay").recorded("add", None)(1, 2) == 3
    assert not (paths.cache() / "models").exists()


def test_a_suspended_command_does_not_hold_up_another_with_a_file_of_the_same_name(tmp_path):
    with paths.lock(tmp_path / "a/calls.jsonl"), paths.lock(tmp_path / "b/calls.jsonl").acquire(0):
        assert len(list((paths.cache() / "locks").iterdir())) == 2
