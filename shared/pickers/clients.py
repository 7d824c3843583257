"""Evens out what differs between LangChain chat models: names, settings and errors."""

import sys
import weakref
from collections.abc import Iterator
from typing import Any, Literal

from langchain_core import exceptions
from langchain_core.decisions import BaseDecisionModel
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable, RunnableBinding

Model = Runnable[Any, Any]
Trouble = Literal["rate_limit", "timeout", "outage", "refused"]

_SYNONYMS = {"max_tokens": ("max_tokens", "num_predict", "max_output_tokens", "max_new_tokens")}
_REFUSABLE = {
    "logprobs": ("logprob",),
    "temperature": ("temperature",),
    "tool_choice": ("tool_choice", "tool choice"),
}
TOP_LOGPROBS = 10
_NO_CREDIT = ("insufficient_quota", "credit balance", "billing_hard_limit")
_STATUSES = {
    exceptions.ModelAuthenticationError: 401,
    exceptions.ModelPermissionDeniedError: 403,
    exceptions.ModelNotFoundError: 404,
    exceptions.ModelRateLimitError: 429,
    exceptions.ModelInvalidRequestError: 400,
}
_refused: dict[int, set[str]] = {}  # by the id of a model, for as long as it lives


def name_of(model: Model) -> str:
    for attribute in ("model_name", "model", "model_id"):
        if isinstance(name := getattr(model, attribute, None), str) and name:
            return name
    return type(model).__name__


def scores_options(model: Model) -> bool:
    """Whether `invoke(prompt, options=[...])` gives `response_metadata["option_logprobs"]`."""
    return getattr(model, "scores_options", False) is True


def is_decision_model(model: object) -> bool:
    return isinstance(model, BaseDecisionModel)


def logprob_settings(model: Model) -> dict[str, Any]:
    """What asks for log-probabilities, if the client has such settings and its server has not refused."""
    fields = type(model).model_fields if isinstance(model, BaseChatModel) else {}
    has_them = "top_logprobs" in fields and not getattr(model, "use_responses_api", False)
    return (
        {"logprobs": True, "top_logprobs": TOP_LOGPROBS}
        if has_them and takes(model, "logprobs")
        else {}
    )


def refuses_logprobs(error: BaseException) -> bool:
    return "logprob" in str(error).lower()


def is_instant(model: object) -> bool:
    """Whether it replies from memory, as a recording does. Threads would only slow it down."""
    return getattr(model, "instant", False) is True


def takes(model: Model, setting: str) -> bool:
    """False if the model's profile rules a setting out, or its server has refused it."""
    while isinstance(model, RunnableBinding):
        model = model.bound
    profile = getattr(model, "profile", None) or {}
    return profile.get(setting) is not False and setting not in _refused.get(id(model), ())


def learn(model: Model, error: BaseException) -> bool:
    """Notes a setting that `error` refuses. True if that is news, so that another try may work."""
    while isinstance(model, RunnableBinding):
        model = model.bound
    is_of_a_setting = status_of(error) in (400, 422) or isinstance(error, ValueError)
    if not (is_of_a_setting or refuses_logprobs(error)):
        return False
    for setting, words in _REFUSABLE.items():
        if takes(model, setting) and any(word in str(error).lower() for word in words):
            _refused.setdefault(id(model), set()).add(setting)
            weakref.finalize(model, _refused.pop, id(model), None)
            return True
    return False


def with_settings(model: Model, **settings: Any) -> Model:
    """A copy of a model with settings such as `temperature` and `max_tokens` in its own fields.

    `bind` will not do: `with_structured_output` drops bound settings, and Ollama rejects them. So
    settings that the caller has already bound are moved into fields as well.
    """
    settings = {name: value for name, value in settings.items() if value is not None}
    if isinstance(model, RunnableBinding):
        inner = with_settings(model.bound, **{**model.kwargs, **settings})
        return inner.with_config(model.config) if model.config else inner
    if not takes(model, "temperature"):
        settings.pop("temperature", None)
    if not settings:
        return model
    fields = type(model).model_fields if isinstance(model, BaseChatModel) else {}
    update, bound = {}, {}
    for name, value in settings.items():
        if field := next((f for f in _SYNONYMS.get(name, (name,)) if f in fields), None):
            update[field] = value
        else:
            bound[name] = value
    if isinstance(model, BaseChatModel):
        model = model.model_copy(update=update)
    return model.bind(**bound) if bound else model


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def status_of(error: BaseException) -> int | None:
    """The HTTP status behind an error, which an integration may have wrapped."""
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        for holder, name in ((cause, "status_code"), (response, "status_code")):
            if isinstance(status := getattr(holder, name, None), int):
                return status
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)


def is_out_of_credit(error: BaseException) -> bool:
    """Providers report it as a rate limit or a bad request, though waiting will not mend it."""
    said = " ".join(f"{cause} {getattr(cause, 'code', '')}" for cause in _causes(error)).lower()
    return status_of(error) == 402 or any(words in said for words in _NO_CREDIT)


def trouble_of(error: BaseException) -> Trouble:
    """Sort an error from any client library. All but `refused` are worth another try."""
    status, causes = status_of(error), list(_causes(error))

    def caused_by(*kinds: type) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    # Ollama's client and Google's let the errors of their HTTP library through.
    http = [sys.modules[name] for name in ("httpx", "httpx2") if name in sys.modules]
    if is_out_of_credit(error):
        return "refused"
    if status == 429:
        return "rate_limit"
    slow = (exceptions.ModelTimeoutError, TimeoutError, *(h.TimeoutException for h in http))
    if status in (408, 504) or caused_by(*slow):
        return "timeout"
    down = (exceptions.ModelConnectionError, exceptions.ModelAPIError, ConnectionError)
    if (status or 0) >= 500 or caused_by(*down, *(h.TransportError for h in http)):
        return "outage"
    return "outage" if caused_by(exceptions.IncompleteStreamError) else "refused"


def retry_after(error: BaseException) -> float | None:
    """The seconds that a server asked us to wait, if it said."""
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    headers: Any = next(filter(None, (getattr(r, "headers", None) for r in responses)), {})
    try:
        return max(0.0, float(headers.get("retry-after", "")))
    except ValueError:
        return None


def describe(error: BaseException) -> str:
    """An error on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")
