"""A judge with probabilities as a LangChain decision model."""

from collections.abc import Mapping
from typing import Any

from langchain_core.decisions import BaseDecisionModel, ClassifierResponse
from langchain_core.messages import BaseMessage, get_buffer_string
from pydantic import Field

from pickers import clients, jobs, prompts
from pickers.asking import Asker, Patience
from pickers.errors import Undecided
from pickers.features import Feature
from pickers.reading import Failure


def as_decision_model(judge: clients.Model) -> BaseDecisionModel:
    """For whatever takes one, such as LangChain's own middleware. It reads text, and has no `Box`."""
    return JudgeAsDecisionModel(model=clients.name_of(judge), judge=judge)


class JudgeAsDecisionModel(BaseDecisionModel):
    judge: Any = Field(exclude=True, repr=False)

    @property
    def _provider(self) -> str:
        return "pickers"

    def _classify(self, state: Any, questions: dict[str, Any]) -> ClassifierResponse:
        given = state if isinstance(state, Mapping) else {"text": state}
        inputs = {name: _text(value) for name, value in given.items()}
        asker, features = Asker(self.judge, "", Patience()), list(map(_feature, questions.values()))

        def job() -> jobs.Job[Any]:
            return (yield jobs.Together([asker.ask([feature], inputs) for feature in features]))

        answers = {}
        for (name, question), feature, said in zip(
            questions.items(), features, jobs.run(job(), 4), strict=True
        ):
            if isinstance(said, Failure) or not (shares := said[feature.name].probabilities):
                why = said.reason if isinstance(said, Failure) else "it gives no probabilities"
                raise Undecided(f"{self.model} cannot answer {name}: {why}.")
            answers[name] = _answer(question, shares)
        return ClassifierResponse.model_validate({"model": self.model, "answers": answers})


def _text(value: Any) -> str:
    if isinstance(value, BaseMessage):
        return get_buffer_string([value])
    if isinstance(value, list | tuple):
        return "\n".join(map(_text, value))
    if isinstance(value, Mapping) and value.get("type") in ("image", "audio", "video", "file"):
        raise ValueError(f"This decision model reads only text, and was given {value['type']}.")
    return prompts.as_text(value)


def _feature(question: Any) -> Feature:
    labels: dict[str, Any]
    if question.type == "noul":
        labels, about = {"yes": True, "no": False}, question.criteria
        hints = {"yes": about.true, "no": about.false} if about else {}
    elif question.type == "choice":
        labels, hints = {label: label for label in question.criteria}, question.criteria
    elif question.type == "score":
        hints = {str(level): text for level, text in enumerate(question.criteria, 1)}
        labels = {label: label for label in hints}
    else:
        raise ValueError(f"This decision model cannot answer a question of type {question.type}.")
    options, described = tuple(labels.values()), {k: _text(v) for k, v in hints.items() if v}
    asked = _text(question.instructions)
    return Feature(
        "answer", type(options[0]), asked, options=options, labels=labels, hints=described
    )


def _answer(question: Any, shares: list[float]) -> dict[str, Any]:
    """`confidence` is the probability of the likeliest option."""
    if question.type == "noul":
        return {"type": "noul", "noul": shares[0]}
    common = {"type": question.type, "confidence": max(shares)}
    if question.type == "choice":
        chances = dict(zip(question.criteria, shares, strict=True))
        return common | {"choice": max(chances, key=chances.__getitem__), "probabilities": chances}
    mean = sum(level * share for level, share in enumerate(shares))
    legend = dict(enumerate(question.criteria))
    return common | {"score": mean, "legend": legend, "probabilities": dict(enumerate(shares))}
