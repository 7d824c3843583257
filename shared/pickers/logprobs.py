"""The probability of each option, from a judge's scores or from the tokens of a chat model's reply."""

import json
import math
import re
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from langchain_core.messages import AIMessage

from pickers import prompts, replies
from pickers.features import Feature, key

FLOOR = -30.0  # for an option that is not among the likeliest tokens
Token = dict[str, Any]


def shares(
    feature: Feature, by_label: Mapping[str, float], offsets: Mapping[str, float]
) -> list[float]:
    """The calibrated probability of each option."""
    if not all(math.isfinite(by_label.get(label, math.nan)) for label in feature.labels):
        raise replies.Unreadable("it lacks a probability for some option")
    top = max(by_label.values())
    mass = {key(option): 0.0 for option in feature.options}
    for label, option in feature.labels.items():
        mass[key(option)] += math.exp(by_label[label] - top + offsets.get(key(option), 0.0))
    total = sum(mass.values())
    # Rounded, so that the last bit of a platform's exp() cannot settle a tie.
    return [float(f"{share / total:.9g}") for share in mass.values()]


def tokens_of(message: AIMessage) -> list[Token]:
    """Each token with the likeliest others in its place, from OpenAI's layout or Ollama's."""
    given = message.response_metadata.get("logprobs") or []
    return [
        _token(each) | {"top_logprobs": list(map(_token, each.get("top_logprobs") or []))}
        for each in ((given.get("content") or []) if isinstance(given, dict) else given)
    ]


def _token(given: Any) -> Token:
    return {"token": given["token"], "logprob": round(max(given["logprob"], FLOOR), 4)}


def of_labels(feature: Feature, said: Any, message: AIMessage) -> dict[str, float] | None:
    """None if the reply has no log-probabilities, or they cannot tell the options apart.

    An option has the probability of the tokens that would have led to it and to no other. A token that
    several begin with is followed only if the reply took it.
    """
    tokens = tokens_of(message) if feature.labels else []
    text = "".join(each["token"] for each in tokens)
    places = list(re.finditer(rf'"{feature.name}"\s*:', text))
    if not places or not any(each["top_logprobs"] for each in tokens):
        return None
    start, before = places[-1].end(), 0.0
    spelt = {
        json.dumps(reply, ensure_ascii=False): key(replies.read_value(feature, reply))
        for reply in prompts.replies_to(feature)
    }
    mass = dict.fromkeys(spelt.values(), math.exp(FLOOR))
    for token, end in zip(tokens, accumulate(len(each["token"]) for each in tokens), strict=True):
        if end <= start:
            continue
        so_far = text[: end - len(token["token"])]
        choices = {each["token"]: each["logprob"] for each in [*token["top_logprobs"], token]}
        leads = {choice: _options_after((so_far + choice)[start:], spelt) for choice in choices}
        for choice, options in leads.items():
            chance = math.exp(before + choices[choice])
            if len(options) == 1:
                mass[min(options)] += chance
            elif choice != token["token"] and 1 < len(options) < len(mass) and chance > 0.01:
                return None
        if len(taken := leads[token["token"]]) < 2:
            by_label = {
                label: math.log(mass[key(option)]) for label, option in feature.labels.items()
            }
            return by_label if taken == {key(said)} else None
        before += token["logprob"]
    return None


def _options_after(written: str, spelt: Mapping[str, str]) -> set[str]:
    """Those that a value which opens like this could still be."""
    written = written.lstrip()
    whole = re.match(r"[\w.-]+(?=[\s,}])", written)  # 1 and then a comma cannot become 10
    return {
        option
        for text, option in spelt.items()
        if (
            text == whole[0]
            if whole
            else text.startswith(written) or (text[-1] == '"' and written.startswith(text))
        )
    }
