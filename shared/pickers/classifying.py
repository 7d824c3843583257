"""Features as the typed questions of a LangChain decision model, and its answers as log-probabilities."""

import math
from collections.abc import Sequence

from langchain_core.decisions import Choice, ClassifierRequest, ClassifierResponse, Noul

from pickers import prompts
from pickers.features import Feature, Inputs
from pickers.logprobs import FLOOR


def request(group: Sequence[Feature], inputs: Inputs) -> ClassifierRequest:
    """The inputs are the state, and a wording only names them, so none can pose as an instruction."""
    first = group[0]
    state = {name: prompts.as_text(inputs[name]) for name in (*first.shown(inputs), *first.slots)}
    return {"state": state, "questions": {feature.name: _question(feature) for feature in group}}


def _question(feature: Feature) -> Noul | Choice:
    asked = prompts.question(feature, {name: name for name in feature.slots}, "`{}`".format)
    if set(feature.labels) == {"yes", "no"} and not feature.hints:
        return Noul(instructions=asked)
    return Choice(instructions=asked, criteria={k: feature.hints.get(k) for k in feature.labels})


def logprobs_in(response: ClassifierResponse, feature: Feature) -> dict[str, float]:
    chances: dict[str, float] = {}
    if yes := response.nouls.get(feature.name):
        chances = {"yes": yes.noul, "no": 1 - yes.noul}
    elif choice := response.choices.get(feature.name):
        chances = choice.probabilities
    return {label: math.log(chance) if chance > 0 else FLOOR for label, chance in chances.items()}
