"""Answers a chat request with an embedded model."""

import hashlib
import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import add_usage

from gallery.models import tool_text
from gallery.models.embedded.checkpoints import Checkpoint
from gallery.models.embedded.engine import (
    PROSE,
    Decoding,
    Engine,
    Grammar,
    Prompt,
    Turns,
    engine_for,
)
from pickers import replies

MAX_TOKENS = 512
MOST_CALLS = 8  # in one turn; a small model can list calls for ever
_ROLES = {"system": "system", "ai": "assistant"}


def send(
    checkpoint: Checkpoint,
    messages: list[BaseMessage],
    request: dict[str, Any],
    stream: Callable[[str], None],
) -> AIMessage:
    """Real inference on the CPU. A conversation that ends on an AI message continues that message."""
    engine = engine_for(checkpoint)
    tools = [] if request.get("tool_choice") == "none" else request.get("tools") or []
    given, messages = messages, tool_text.as_text(messages, tools)
    # With no tool on offer, earlier calls would tempt it to write another as its answer.
    has_called = any(getattr(message, "tool_calls", None) for message in given)
    grammar = _calls_grammar(tools, request) if tools else PROSE if has_called else None
    if schema := request.get("schema"):
        asking = f"Reply with JSON that fits this schema: {json.dumps(schema, ensure_ascii=False)}"
        messages, grammar = tool_text.instructed(messages, asking), Grammar(schema)
    turns = [_turn(message) for message in messages]
    start = turns.pop()[1] if len(turns) > 1 and turns[-1][0] == "assistant" else ""
    prompt = engine.prompt(turns, start)
    if options := request.get("options"):
        scores = engine.score(prompt, options)
        logprobs = dict(zip(options, scores, strict=True))
        text = options[scores.index(max(scores))]
        return _message(text, len(prompt.tokens), 1, option_logprobs=logprobs)
    decoding = Decoding(
        request.get("max_tokens") or MAX_TOKENS,
        request.get("temperature") or 0.0,
        _seed(turns, request),
        request.get("stop") or (),
        grammar,
    )
    if not tools:
        return _written(engine, prompt, decoding, stream)
    decoding = replace(decoding, stop=[*decoding.stop, tool_text.RESULT])
    made = _calls_since_the_request(given)
    first = _written(engine, prompt, decoding, (lambda text: None) if made else stream)
    reply = tool_text.with_calls(first, tools, repr(turns))
    calls = [(call["name"], call["args"]) for call in reply.tool_calls]
    if not (grammar and grammar.optional) or replies.was_cut_off(first):
        return reply
    # Offered tools, SmolLM2 tends to repeat a call whose result it has, to make results up, and to
    # say "Call a tool" back to the reminder that it may.
    is_an_echo = made and first.text.lower().rstrip(". ").endswith("call a tool")
    if is_an_echo or (calls and all(call in made for call in calls)):
        turns[-1] = (turns[-1][0], f"{turns[-1][1]} {tool_text.ENOUGH}")
        retry = replace(decoding, grammar=PROSE)
    elif not first.text.strip():
        retry = replace(decoding, grammar=_calls_grammar(tools, request | {"tool_choice": "any"}))
    else:
        return reply
    second = _written(engine, engine.prompt(turns, start), retry, stream)
    second.usage_metadata = add_usage(first.usage_metadata, second.usage_metadata)
    return tool_text.with_calls(second, tools, repr(turns))


def _written(
    engine: Engine, prompt: Prompt, decoding: Decoding, stream: Callable[[str], None]
) -> AIMessage:
    unsaid = [*decoding.stop, tool_text.OPENING, "\ufffd"]
    reply = engine.generate(prompt, decoding, lambda text: stream(_settled(text, unsaid)))
    ending = "stop" if reply.finished else "length"
    return _message(reply.text, len(prompt.tokens), reply.tokens, finish_reason=ending)


def _calls_since_the_request(messages: Sequence[BaseMessage]) -> list[tuple[str, dict[str, Any]]]:
    """Those that have a result, if the model is now replying to one."""
    turn = takewhile(lambda message: message.type != "human", reversed(messages))
    return [(c["name"], c["args"]) for m in turn for c in getattr(m, "tool_calls", [])]


def _message(text: str, read: int, written: int, **metadata: Any) -> AIMessage:
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    return AIMessage(text, response_metadata=metadata, usage_metadata=usage)


def _turn(message: BaseMessage) -> tuple[str, str]:
    media = ("image", "audio", "video", "file")
    if any(block["type"] in media for block in message.content_blocks):
        raise ValueError("The embedded models read text only.")
    return _ROLES.get(message.type, "user"), str(message.text)


def _seed(turns: Turns, request: dict[str, Any]) -> int:
    """A numbered or seeded sample can be drawn again. Any other is drawn afresh."""
    given = [request.get("seed"), request.get("sample")]
    if given == [None, None]:
        return secrets.randbits(31)
    return int.from_bytes(hashlib.sha256(repr((turns, given)).encode()).digest()[:4]) >> 1


def _settled(text: str, marks: Sequence[str]) -> str:
    """The text up to the first mark, or up to what may yet become one."""
    for start in range(len(text)):
        if any(mark.startswith(text[start : start + len(mark)]) for mark in marks):
            return text[:start]
    return text


def _calls_grammar(tools: Sequence[dict[str, Any]], request: dict[str, Any]) -> Grammar:
    functions = {tool["function"]["name"]: tool["function"] for tool in tools}
    choice = request.get("tool_choice") or "auto"
    choice = choice["function"]["name"] if isinstance(choice, dict) else choice
    if choice not in (*functions, "auto", "any", "required", True):
        raise ValueError(f"tool_choice is {choice!r}, but the tools are {list(functions)}.")
    calls = [
        {
            "type": "object",
            "properties": {
                "name": {"const": name},
                "arguments": function.get("parameters") or {"type": "object"},
            },
            "required": ["name", "arguments"],
        }
        for name, function in functions.items()
        if name == choice or choice not in functions
    ]
    most = 1 if request.get("parallel_tool_calls") is False else MOST_CALLS
    schema = {"type": "array", "items": {"anyOf": calls}, "minItems": 1, "maxItems": most}
    forced = Grammar(schema, tool_text.OPENING, tool_text.CLOSING)
    # SmolLM2 was taught to say that no tool fits with an empty list.
    free = replace(forced, schema=schema | {"minItems": 0}, optional=True)
    return free if choice == "auto" else forced
