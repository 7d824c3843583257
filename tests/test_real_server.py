"""Three clients against one real Ollama server on loopback."""

import asyncio
from typing import Literal

import pytest
from langchain.chat_models import init_chat_model
from langchain_core.callbacks import get_usage_metadata_callback
from pydantic import BaseModel, Field

from benchmarks import ollama
from fake_server import point_clients_at
from gallery.architectures import self_consistency
from gallery.cli import main
from gallery.models import connect
from gallery.models.embedded import checkpoints
from gallery.models.embedded.engine import engine_for
from pickers import Picker, SetupError, choose

pytestmark = pytest.mark.providers
every_client = pytest.mark.parametrize(
    "name", [f"{p}:{ollama.MODEL}" for p in ("ollama", "openai", "anthropic")]
)


class Pet(BaseModel):
    name: str = Field(description="What is the pet called?")
    kind: Literal["cat", "dog"] = Field(description="Which animal is it?")


@pytest.fixture(scope="module")
def url():
    try:
        with ollama.serving(checkpoints.SMALL.writer, threads=2) as url:
            yield url
    except SetupError as error:
        pytest.exit(str(error), 2)


@pytest.fixture(autouse=True)
def clients(url, monkeypatch):
    point_clients_at(url, monkeypatch)


@pytest.mark.parametrize(
    "text",
    ['{"name": "Rex", "kind": "dog"}', "It's 2024, isn't it? (Yes.)", "x = [1, 20]\n  y += x"],
)
def test_the_server_reads_as_many_tokens_as_the_embedded_writer(text):
    turns = [("system", "Be brief."), ("user", text)]
    reply = init_chat_model(f"ollama:{ollama.MODEL}", num_predict=1).invoke(turns)
    own = engine_for(checkpoints.SMALL.writer).prompt(turns).tokens
    assert reply.usage_metadata["input_tokens"] == len(own)


@every_client
def test_pickers_decide_through_the_client(name):
    judge = init_chat_model(name, temperature=0)
    examples = [({"text": "The dog is called Rex."}, {"name": "Rex", "kind": "dog"})]
    picker = Picker(Pet, lambda pet: pet.name).calibrate(judge, examples, cautious=False)
    tom, fido = {"text": "The cat is called Tom."}, {"text": "The dog is called Fido."}
    with get_usage_metadata_callback() as usage:
        decisions = [picker.decide(judge, tom), asyncio.run(picker.adecide(judge, fido))]
    assert [decision.value for decision in decisions] == ["Tom", "Fido"]
    assert usage.usage_metadata[ollama.MODEL]["input_tokens"] > 100
    has_probabilities = [bool(each.readings["kind"].probabilities) for each in decisions]
    assert has_probabilities == [not name.startswith("anthropic")] * 2


@every_client
def test_a_graph_runs_and_streams_through_the_client(name):
    model = connect(writer=name).writer
    graph = self_consistency.build(
        model, samples=1, examples=[("1 + 1?", "Answer: 2")], temperature=0
    )
    events = list(graph.stream({"task": "2 + 2?"}, stream_mode=["messages", "values"]))
    tokens = [
        e[0].text for kind, e in events if kind == "messages" and e[0].type == "AIMessageChunk"
    ]
    result = events[-1][1]
    assert len(tokens) > 2
    assert "".join(tokens).strip() == result["paths"][0]
    assert (result["status"], result["decisions"][0].judge) == ("done", name)
    assert result["usage"]["calls"] == 2
    assert result["usage"]["input_tokens"] > 50


@every_client
def test_a_model_that_the_server_lacks_is_one_line(name, capsys):
    assert main(["run", "25", "--writer", f"{name}-absent"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "has no model" in line


def test_a_prompt_that_the_server_cuts_is_no_verdict():
    judge = init_chat_model(f"ollama:{ollama.MODEL}", num_ctx=256)
    decision = choose(judge, "Which animal?", ["cat", "dog"], {"text": "The cat sat. " * 200})
    assert decision.failure.kind == "refused"
