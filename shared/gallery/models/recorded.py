"""Puts a chat model or an embedder behind a tape."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextvars import Context, copy_context
from functools import partial
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any

import numpy as np
from langchain_core.callbacks import BaseCallbackHandler, CallbackManagerForLLMRun
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.runnables.config import merge_configs
from pydantic import Field

from gallery.models import live, outages
from gallery.models.chat import PlainChat
from gallery.models.tape import Tape
from pickers import logprobs, replies

Stream = Callable[[str], None]  # is given the text so far
Send = Callable[[list[BaseMessage], dict[str, Any], Stream], AIMessage]


class RecordedChat(PlainChat):
    """The sample index comes from the call's config: `{"metadata": {"sample": 2}}`."""

    tape: Tape = Field(exclude=True, repr=False)
    send: Send = Field(exclude=True, repr=False)

    @property
    def instant(self) -> bool:
        return self.tape.mode == "replay"

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        given = {"temperature": self.temperature, "max_tokens": self.max_tokens, "stop": stop}
        settings = {name: value for name, value in (given | kwargs).items() if value is not None}
        sample = run_manager.metadata.get("sample") if run_manager else None
        request = {"messages": _plain(messages), **settings, "sample": sample or 0}
        tokens = _Tokens(run_manager)
        sent = settings | {"sample": sample, "stream": tokens.are_wanted}
        # An empty context hides the inner call from callbacks, which would count it twice.
        call = partial(Context().run, self.send, messages, sent, tokens.send)
        with outages.noting():
            response, replayed = self.tape.play(
                self.model_name, request, lambda: _stored(live.make(self, call))
            )
        message = self._message(response, replayed)
        tokens.finish(message)
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _message(self, response: dict[str, Any], replayed: bool) -> AIMessage:
        read, written = response["tokens"]
        withheld = "content_filter" if response.get("withheld") else "stop"
        metadata: dict[str, Any] = {
            "model_name": self.model_name,
            "replayed": replayed,
            "finish_reason": "length" if response.get("cut_off") else withheld,
            **{
                key: response[key]
                for key in ("option_logprobs", "logprobs", "model_provider")
                if key in response
            },
        }
        return AIMessage(
            response.get("blocks", response["text"]),
            tool_calls=response.get("tool_calls", []),
            invalid_tool_calls=response.get("invalid_tool_calls", []),
            additional_kwargs=response.get("signatures", {}),
            response_metadata=metadata,
            usage_metadata={
                "input_tokens": read,
                "output_tokens": written,
                "total_tokens": read + written,
            },
        )

    def stream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[AIMessageChunk]:
        """Tokens come by callback, so that what is recorded is the whole message, however it is read."""
        listener = _Listener()
        listening = merge_configs(ensure_config(config), {"callbacks": [listener]})

        def work() -> None:
            try:
                self.invoke(input, listening, **kwargs)
            except BaseException as error:
                listener.chunks.put(error)
            listener.chunks.put(None)

        Thread(target=copy_context().run, args=[work], daemon=True).start()
        try:
            while (chunk := listener.chunks.get()) is not None:
                if isinstance(chunk, BaseException):
                    raise chunk
                yield chunk
        finally:
            listener.gone.set()

    async def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[AIMessageChunk]:
        chunks = self.stream(input, config, **kwargs)
        while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
            yield chunk


class _Listener(BaseCallbackHandler):
    def __init__(self) -> None:
        self.chunks: SimpleQueue[Any] = SimpleQueue()
        self.gone = Event()

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        if self.gone.is_set():
            raise GeneratorExit  # stops the writing
        self.chunks.put(chunk.message)


class _Tokens:
    """Hands a reply to the call's callbacks as it grows."""

    def __init__(self, manager: CallbackManagerForLLMRun | None) -> None:
        self.manager, self.sent = manager, ""

    @property
    def are_wanted(self) -> bool:
        """LangGraph's and LangChain's streaming handlers are known by this method."""
        handlers = self.manager.handlers if self.manager else []
        return any(isinstance(h, _Listener) or hasattr(h, "tap_output_iter") for h in handlers)

    def send(self, text: str, **fields: Any) -> None:
        new = text[len(self.sent) :] if text.startswith(self.sent) else ""
        if self.manager and (new or fields):
            self.sent += new
            chunk = AIMessageChunk(content=new, id=f"lc_run--{self.manager.run_id}-0", **fields)
            self.manager.on_llm_new_token(new, chunk=ChatGenerationChunk(message=chunk))

    def finish(self, message: AIMessage) -> None:
        if self.are_wanted:
            fields = ("tool_calls", "response_metadata", "usage_metadata")
            rest = {name: getattr(message, name) for name in fields}
            self.send(message.text, chunk_position="last", **rest)


def _plain(messages: Sequence[BaseMessage]) -> list[dict[str, Any]]:
    """Messages without their ids. A tool result names its call by position."""
    ids: list[str | None] = []
    plain = []
    for message in messages:
        item: dict[str, Any] = {getattr(message, "role", message.type): message.content}
        if isinstance(message, AIMessage) and message.tool_calls:
            item["calls"] = [[call["name"], call["args"]] for call in message.tool_calls]
            ids += [call["id"] for call in message.tool_calls]
        if isinstance(message, ToolMessage) and message.tool_call_id in ids:
            item["call"] = ids.index(message.tool_call_id)
        plain.append(item)
    return plain


def _stored(message: AIMessage) -> dict[str, Any]:
    """Reasoning blocks and signatures are kept, since a provider wants them back with a tool's result."""
    usage = message.usage_metadata
    signed = {k: v for k, v in message.additional_kwargs.items() if "signature" in k}
    blocks = message.content if isinstance(message.content, list) and message.tool_calls else None
    extras = {
        "blocks": json.loads(json.dumps(blocks, default=str)),
        "model_provider": blocks and message.response_metadata.get("model_provider"),
        "signatures": json.loads(json.dumps(signed, default=str)),
        "withheld": replies.ending(message) == "withheld",
        "option_logprobs": message.response_metadata.get("option_logprobs"),
        "logprobs": logprobs.tokens_of(message),
        "tool_calls": message.tool_calls,
        "invalid_tool_calls": message.invalid_tool_calls,
        "cut_off": replies.was_cut_off(message),
    }
    return {
        "text": str(message.text),
        "tokens": [usage["input_tokens"], usage["output_tokens"]] if usage else [0, 0],
        **{name: value for name, value in extras.items() if value},
    }


class RecordedEmbeddings(Embeddings):
    """Vectors pass through half precision in every mode, so that replay and live agree."""

    def __init__(self, model_name: str, tape: Tape, inner: Callable[[], Embeddings]) -> None:
        self.model_name, self._tape, self._inner = model_name, tape, inner

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        if self._tape.mode == "live" and texts:  # one request to a provider, and not one a text
            pairs = zip(texts, self._inner().embed_documents(texts), strict=True)
            return [self._embed("document", text, vector) for text, vector in pairs]
        return [self._embed("document", text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return self._embed("query", text)

    def _embed(self, role: str, text: str, known: list[float] | None = None) -> list[float]:
        def run() -> str:
            model = self._inner()
            vector = known or (
                model.embed_query(text) if role == "query" else model.embed_documents([text])[0]
            )
            return base64.b64encode(np.asarray(vector, "<f2").tobytes()).decode()

        with outages.noting():
            packed, _ = self._tape.play(self.model_name, {role: text}, run)
        return list(np.frombuffer(base64.b64decode(packed), "<f2").tolist())
