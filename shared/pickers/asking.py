"""Puts questions to a judge: options scored, typed questions, or JSON from a chat model."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableBinding, RunnableConfig, ensure_config
from pydantic_core import to_json

from pickers import classifying, clients, logprobs, prompts, replies
from pickers.clients import Model
from pickers.coin import CoinFlip, Judge, real
from pickers.errors import SetupError
from pickers.features import Feature, Inputs
from pickers.jobs import Call, Job, Pause
from pickers.reading import Failure, Reading

METHODS = ("auto", "prompt", "json_schema", "function_calling", "json_mode")
LONGEST_WAIT = 60.0  # seconds; a server that asks for more gets a failed decision at once
SHORT_ANSWER = 48  # tokens, for a str or float from a scoring judge

Answers = dict[str, Reading] | Failure


@dataclass(frozen=True)
class Patience:
    """How a judge is asked, and how hard a failed call is tried again."""

    method: str = "auto"
    temperature: float | None = None
    repairs: int = 1
    retries: int = 2
    timeout: float | None = None
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ValueError(f"method is {self.method!r}; use one of {', '.join(METHODS)}.")
        if self.repairs < 0 or self.retries < 0:
            raise ValueError("repairs and retries cannot be negative.")


@dataclass(frozen=True)
class Asker:
    """One judge, and all that is the same for each question put to it."""

    judge: Judge
    picker: str
    patience: Patience
    sample: int = 0
    config: RunnableConfig | None = None
    offsets: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    demonstrations: Sequence[prompts.Example] = ()

    @property
    def scores(self) -> bool:
        """Whether it is sure to give probabilities. A chat model may give them too."""
        model = real(self.judge)
        return clients.scores_options(model) or clients.is_decision_model(model)

    def groups(self, features: Sequence[Feature], inputs: Inputs) -> list[list[Feature]]:
        """The calls these features need. A chat judge takes those that read the same inputs at once."""
        groups: dict[object, list[Feature]] = {}
        for feature in features:
            reads = (feature.shown(inputs), frozenset(feature.slots))
            alone = clients.scores_options(real(self.judge)) or self._flips(feature)
            groups.setdefault(feature.name if alone else reads, []).append(feature)
        return list(groups.values())

    def ask(self, group: Sequence[Feature], inputs: Inputs) -> Job[Answers]:
        first = group[0]
        if isinstance(self.judge, CoinFlip) and self._flips(first):
            value = self.judge.flip(self.picker, first, inputs, self.sample)
            return {
                first.name: Reading(source="coin_flip", value=value, options=list(first.options))
            }
        with_logprobs = clients.logprob_settings(real(self.judge))
        try:
            if clients.is_decision_model(real(self.judge)):
                return (yield from self._classify(group, inputs))
            if self.scores:
                return (yield from self._score(first, inputs))
            return (yield from self._chat(group, inputs, with_logprobs))
        except SetupError:
            raise
        except Exception as error:
            if with_logprobs and clients.refuses_logprobs(error):
                clients.learn(real(self.judge), error)  # unless a call beside this one has
                return (yield from self.ask(group, inputs))
            if self.patience.temperature is not None and clients.learn(real(self.judge), error):
                return (yield from self.ask(group, inputs))
            return Failure(kind=clients.trouble_of(error), reason=clients.describe(error))

    def _flips(self, feature: Feature) -> bool:
        return isinstance(self.judge, CoinFlip) and self.judge.covers(feature)

    def _score(self, feature: Feature, inputs: Inputs) -> Job[Answers]:
        model = real(self.judge)
        if feature.labels:
            model = model.bind(options=list(feature.labels))
        else:
            model = model.bind(
                max_tokens=self.patience.max_tokens or SHORT_ANSWER,
                temperature=self.patience.temperature or 0.0,
            )
        message: AIMessage = yield from self._call(model, prompts.single(feature, inputs))
        try:
            replies.require_whole(message)
            if not feature.labels:
                value = replies.read_value(feature, str(message.text))
                return {feature.name: _reading(feature, value, "text", message)}
            shares = self._shares(feature, message.response_metadata.get("option_logprobs") or {})
        except replies.Unreadable as problem:
            return _unreadable(problem, message)
        value = feature.options[shares.index(max(shares))]
        return {feature.name: _reading(feature, value, "options", message, shares)}

    def _classify(self, group: Sequence[Feature], inputs: Inputs) -> Job[Answers]:
        response = yield from self._call(real(self.judge), classifying.request(group, inputs))
        readings, message = {}, AIMessage(response.model_dump_json())
        for feature in group:
            try:
                shares = self._shares(feature, classifying.logprobs_in(response, feature))
            except replies.Unreadable as problem:
                return _unreadable(problem, message)
            value = feature.options[shares.index(max(shares))]
            readings[feature.name] = _reading(feature, value, "options", message, shares)
        return readings

    def _said(self, feature: Feature, value: Any, method: str, message: AIMessage) -> Reading:
        """What a chat model said stands, unless a calibration has moved the cut-off."""
        found = logprobs.of_labels(feature, value, message)
        shares = self._shares(feature, found) if found else None
        if shares and self.offsets.get(feature.name):
            value = feature.options[shares.index(max(shares))]
        return _reading(feature, value, method, message, shares)

    def _shares(self, feature: Feature, by_label: Mapping[str, float]) -> list[float]:
        return logprobs.shares(feature, by_label, self.offsets.get(feature.name, {}))

    def _chat(
        self, group: Sequence[Feature], inputs: Inputs, settings: dict[str, Any]
    ) -> Job[Answers]:
        model = clients.with_settings(
            real(self.judge),
            temperature=self.patience.temperature,
            max_tokens=self.patience.max_tokens,
            **settings,
        )
        asked = prompts.conversation(group, inputs, self.demonstrations)
        method = "native"
        message = yield from self._native(model, group, asked)
        if message is None:
            method, message = "prompt", _as_message((yield from self._call(model, asked)))
        repairs = self.patience.repairs
        while True:
            if cut := _prompt_was_cut(asked, message):
                return Failure(kind="refused", reason=cut, raw=replies.raw_text(message))
            try:
                values = replies.read_answers(group, message)
                return {f.name: self._said(f, values[f.name], method, message) for f in group}
            except replies.Unreadable as problem:
                if not repairs:
                    return _unreadable(problem, message)
                said = replies.without_thinking(replies.raw_text(message))[:2000] or "(nothing)"
                again = [*asked, AIMessage(said), prompts.repair(str(problem))]
                try:
                    method, message = "repair", _as_message((yield from self._call(model, again)))
                except SetupError:
                    raise
                except Exception:
                    return _unreadable(problem, message)
                repairs -= 1

    def _native(
        self, model: Model, group: Sequence[Feature], asked: list[BaseMessage]
    ) -> Job[AIMessage | None]:
        """The reply under the model's own structured output, or None where it has none that works."""
        method = self.patience.method
        structured = getattr(model, "with_structured_output", None)
        # Structured output would drop whatever is still bound to the model.
        if method == "prompt" or not structured or _is_bound(model):
            return None
        settings: dict[str, Any] = {} if method == "auto" else {"method": method}
        if method != "json_mode" and "strict" in inspect.signature(structured).parameters:
            settings["strict"] = True
        try:
            runnable = structured(prompts.json_schema(group), include_raw=True, **settings)
            return _as_message((yield from self._call(runnable, asked)))
        except SetupError:
            raise
        except Exception as error:
            denied = clients.status_of(error) in (401, 403, 404) or clients.is_out_of_credit(error)
            denied = denied or clients.refuses_logprobs(error)
            if method != "auto" or denied or clients.trouble_of(error) != "refused":
                raise
            return None

    def _call(self, runnable: Model, request: Any) -> Job[Any]:
        config = ensure_config(self.config)
        config["metadata"] = {**config.get("metadata", {}), "sample": self.sample}
        config["tags"] = [*config.get("tags", []), "nostream"]  # keeps it out of LangGraph's tokens
        attempt = 0
        while True:
            try:
                return (yield Call(runnable, request, config, self.patience.timeout))
            except Exception as error:
                # OpenAI's client raises on a reply that was cut off, with the reply attached.
                if completion := getattr(error, "completion", None):
                    text = completion.choices[0].message.content or ""
                    return AIMessage(text, response_metadata={"finish_reason": "length"})
                wait = clients.retry_after(error)
                wait = 0.5 * 2**attempt if wait is None else wait
                lasting = isinstance(error, SetupError) or clients.trouble_of(error) == "refused"
                if lasting or attempt == self.patience.retries or wait > LONGEST_WAIT:
                    raise
            yield Pause(wait)
            attempt += 1


def _is_bound(model: Model) -> bool:
    return isinstance(model, RunnableBinding) and bool(model.kwargs)


def _as_message(reply: Any) -> AIMessage:
    """Whatever came back, as a message. LangChain's own parse is the last resort: it mends JSON."""
    if isinstance(reply, Mapping) and "raw" in reply and "parsed" in reply:
        raw = _as_message(reply["raw"])
        return raw if replies.raw_text(raw) or not reply["parsed"] else _as_message(reply["parsed"])
    if isinstance(reply, AIMessage):
        return reply
    if reply is None or isinstance(reply, str):
        return AIMessage(reply or "")
    return AIMessage(to_json(reply, fallback=str).decode())


def _prompt_was_cut(asked: Sequence[BaseMessage], message: AIMessage) -> str | None:
    """Some servers drop what does not fit, and say nothing. A word is at least one token."""
    words = sum(len(str(turn.text).split()) for turn in asked)
    read = message.usage_metadata["input_tokens"] if message.usage_metadata else 0
    if 128 <= read < 0.9 * words:
        return (
            f"the server read {read} tokens of a prompt of {words} words. "
            "Raise its context size (num_ctx on Ollama), or judge less text"
        )
    return None


def _reading(
    feature: Feature, value: Any, method: str, message: AIMessage, shares: list[float] | None = None
) -> Reading:
    return Reading(
        source="judged",
        value=value,
        options=list(feature.options),
        probabilities=shares,
        method=method,
        replayed=bool(message.response_metadata.get("replayed")),
    )


def _unreadable(problem: replies.Unreadable, message: AIMessage) -> Failure:
    reason = f"the reply is unreadable: {problem}"
    return Failure(kind="unreadable", reason=reason, raw=replies.raw_text(message))
