"""A schema and a composer: the model commits to features, and Python decides."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Generic, Self, TypedDict, Unpack

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda

from pickers import clients, fitting, jobs
from pickers.asking import Asker, Patience
from pickers.audit import Audit, Property, audit
from pickers.calibration import Calibration
from pickers.choice import Choice, TieBreak
from pickers.coin import Judge, real
from pickers.decision import Decision, F
from pickers.diagnosis import Diagnosis, diagnose
from pickers.errors import SchemaError
from pickers.evaluation import Evaluation, evaluation_of, unseen
from pickers.features import Feature, Inputs, features_of
from pickers.inquiry import SHADOW_QUESTION, Inquiry, race
from pickers.jobs import Job, Together
from pickers.prompts import Example
from pickers.rule import Rule


class Options(TypedDict, total=False):
    """For one call. `shadow`, `ask_less` and `max_concurrency` override the picker's own."""

    context: Inputs | Sequence[Inputs]
    sample: int
    shadow: bool | str
    ask_less: bool
    max_concurrency: int
    config: RunnableConfig | None


class Picker(Generic[F]):
    """Fills `schema` from code and a judge, and gives it to `compose`.

    `compose` must be a pure function: it is also run on answers that the judge did not give.
    """

    def __init__(
        self,
        schema: type[F],
        compose: Callable[[F], Any],
        *,
        calibration: Calibration | None = None,
        shadow: bool | str = False,
        ask_less: bool = False,
        tie_break: TieBreak = "probabilities",
        abstain_below: float | None = None,
        method: str = "auto",
        temperature: float | None = None,
        max_tokens: int | None = None,
        repairs: int = 1,
        retries: int = 2,
        timeout: float | None = None,
        max_concurrency: int = 4,
    ) -> None:
        self._features: Sequence[Feature] = features_of(schema)
        if not callable(compose):
            raise TypeError(f"The composer is a function of a {schema.__name__}, not {compose!r}.")
        self.schema, self.compose, self.calibration = schema, compose, calibration
        if calibration:
            self._features = calibration.applied_to(self._features)
        self._defaults = Options(shadow=shadow, ask_less=ask_less, max_concurrency=max_concurrency)
        self._tie_break = Choice([], tie_break).tie_break
        self._abstain_below = abstain_below
        self._patience = Patience(method, temperature, repairs, retries, timeout, max_tokens)
        self._options({})

    def decide(
        self, judge: Judge | None, inputs: Inputs, **options: Unpack[Options]
    ) -> Decision[F]:
        """One decision. `judge` may be None when every feature is measured."""
        return self.decide_many(judge, [inputs], **options)[0]

    async def adecide(
        self, judge: Judge | None, inputs: Inputs, **options: Unpack[Options]
    ) -> Decision[F]:
        return (await self.adecide_many(judge, [inputs], **options))[0]

    def decide_many(
        self, judge: Judge | None, items: Iterable[Inputs], **options: Unpack[Options]
    ) -> list[Decision[F]]:
        """A decision for each item, in order. One that fails does not stop the others."""
        return jobs.run(*self._job(judge, items, options, racing=False))

    async def adecide_many(
        self, judge: Judge | None, items: Iterable[Inputs], **options: Unpack[Options]
    ) -> list[Decision[F]]:
        return await jobs.arun(*self._job(judge, items, options, racing=False))

    def pick(
        self, judge: Judge | None, candidates: Iterable[Inputs], **options: Unpack[Options]
    ) -> Choice[F]:
        """The candidate with the highest value."""
        return Choice(
            jobs.run(*self._job(judge, candidates, options, racing=True)), self._tie_break
        )

    async def apick(
        self, judge: Judge | None, candidates: Iterable[Inputs], **options: Unpack[Options]
    ) -> Choice[F]:
        decisions = await jobs.arun(*self._job(judge, candidates, options, racing=True))
        return Choice(decisions, self._tie_break)

    def audit(
        self,
        *,
        properties: Mapping[str, Property] | None = None,
        values: Mapping[str, Sequence[Any]] | None = None,
        max_rows: int = 20_000,
    ) -> Audit:
        """Run the composer over every combination of features, with no model.

        A property is a function of the features and the value that should always be true.
        `values` gives the values to try for a feature that has no list of options.
        """
        rule = Rule(self.schema, self.compose)
        return audit(self._features, rule, properties or {}, values or {}, max_rows)

    def calibrate(
        self,
        judge: Judge,
        examples: Iterable[Example],
        *,
        wordings: Mapping[str, Sequence[str]] | None = None,
        cautious: bool = True,
        config: RunnableConfig | None = None,
    ) -> Self:
        """A copy fitted to this judge on `(inputs, {feature: right value})` pairs.

        `wordings` offers other ways to ask a feature. The best by cross-validation is kept. A feature
        stays as it is unless the examples show a gain, or `cautious` is false.
        """
        features = features_of(self.schema)
        asker = Asker(real(judge), self.schema.__name__, self._patience, config=config)
        job = fitting.calibrate(features, asker, list(examples), wordings or {}, cautious=cautious)
        picker = copy.copy(self)
        picker.calibration = jobs.run(job, self._defaults["max_concurrency"])
        picker._features = picker.calibration.applied_to(features)
        return picker

    def evaluate(
        self, judge: Judge | None, examples: Iterable[Example], **options: Unpack[Options]
    ) -> Evaluation:
        """How often each feature, and the decision, is right on `(inputs, {feature: right value})` pairs.

        Any that this picker was calibrated on are left out.
        """
        given = list(examples)
        kept = unseen(self._features, given, self.calibration)
        if isinstance(contexts := options.get("context"), Sequence):
            options["context"] = [contexts[number] for number in kept]
        inputs = [example[0] for example in kept.values()]
        decisions = self.decide_many(judge, inputs, **(options | Options(ask_less=False)))
        labels, rule = [example[1] for example in kept.values()], Rule(self.schema, self.compose)
        return evaluation_of(rule, decisions, labels, len(given) - len(kept))

    def diagnose(
        self,
        judge: Judge,
        examples: Iterable[Example | Inputs],
        *,
        config: RunnableConfig | None = None,
    ) -> Diagnosis:
        """Which questions flat-band on this judge and, given labels, which carry no signal."""
        asker = self._asker(judge, Options(config=config))
        assert asker
        pairs = [(e, {}) if isinstance(e, Mapping) else e for e in examples]
        return jobs.run(diagnose(self._features, asker, pairs), self._defaults["max_concurrency"])

    def with_composer(self, compose: Callable[[F], Any]) -> Self:
        """A copy with another rule, and the same questions and calibration."""
        picker = copy.copy(self)
        picker.compose = compose
        return picker

    def as_runnable(
        self, judge: Judge | None, **options: Unpack[Options]
    ) -> Runnable[Inputs, Decision[F]]:
        """A LangChain runnable from inputs to a decision."""

        def decide(inputs: Inputs, config: RunnableConfig) -> Decision[F]:
            return self.decide(judge, inputs, **(options | Options(config=config)))

        async def adecide(inputs: Inputs, config: RunnableConfig) -> Decision[F]:
            return await self.adecide(judge, inputs, **(options | Options(config=config)))

        return RunnableLambda(decide, adecide, name=self.schema.__name__)

    def as_router(
        self,
        judge: Judge | None,
        inputs: Callable[[Any], Inputs],
        *,
        on_failure: Hashable,
        **options: Unpack[Options],
    ) -> Runnable[Any, Any]:
        """For `add_conditional_edges`: the composed value, or `on_failure` if there is none."""

        def route(decision: Decision[F]) -> Any:
            return decision.value if decision.ok else on_failure

        return RunnableLambda(inputs) | self.as_runnable(judge, **options) | route

    def _options(self, given: Options) -> Options:
        if unknown := sorted(set(given) - set(Options.__annotations__)):
            raise TypeError(
                f"Unknown option {unknown[0]!r}. Use {', '.join(Options.__annotations__)}."
            )
        options = self._defaults | given
        if options["max_concurrency"] < 1:
            raise ValueError("max_concurrency must be at least 1.")
        unlisted = [f.name for f in self._features if not (f.options or f.measure)]
        if options["ask_less"] and unlisted:
            raise SchemaError(f"{unlisted[0]}: ask_less needs options for every judged feature.")
        return options

    def _asker(self, judge: Judge | None, options: Options) -> Asker | None:
        if judge is None:
            if judged := [f.name for f in self._features if not f.measure]:
                raise ValueError(f"{judged[0]} is a judged feature, so the judge cannot be None.")
            return None
        if not hasattr(real(judge), "invoke"):
            raise TypeError(f"A judge is a LangChain chat model, not {type(judge).__name__}.")
        written = [f.name for f in self._features if not (f.options or f.measure)]
        if written and clients.is_decision_model(real(judge)):
            raise SchemaError(f"{written[0]}: a decision model only chooses among options.")
        fitted = self.calibration
        if fitted and fitted.judge != (name := clients.name_of(real(judge))):
            embedded = fitted.judge.startswith("google/flan-t5-base@")
            other = ', or use the judge "local:small", which it fits' * embedded
            raise ValueError(
                f"This calibration is for {fitted.judge}, not {name}. Calibrate again{other}."
            )
        return Asker(
            judge,
            self.schema.__name__,
            self._patience,
            options.get("sample", 0),
            options.get("config"),
            {name: fit.offsets for name, fit in fitted.features.items()} if fitted else {},
            fitted.demonstrations if fitted else (),
        )

    def _job(
        self, judge: Judge | None, items: Iterable[Inputs], given: Options, *, racing: bool
    ) -> tuple[Job[list[Decision[F]]], int]:
        options = self._options(given)
        asker, rule, items = (
            self._asker(judge, options),
            Rule(self.schema, self.compose),
            list(items),
        )
        context = options.get("context") or {}
        contexts = [context] * len(items) if isinstance(context, Mapping) else context
        if len(contexts) != len(items):
            raise ValueError(f"There are {len(contexts)} contexts for {len(items)} candidates.")
        inquiries = [
            Inquiry(self._features, rule, asker, inputs, own, self._abstain_below)
            for inputs, own in zip(items, contexts, strict=True)
        ]

        def job() -> Job[list[Decision[F]]]:
            if not options["ask_less"]:
                yield Together([inquiry.ask_all() for inquiry in inquiries])
            elif racing:
                yield from race(inquiries, by_probabilities=self._tie_break == "probabilities")
            else:
                yield Together([inquiry.ask_until_settled() for inquiry in inquiries])
            if shadow := options["shadow"]:
                question = shadow if isinstance(shadow, str) else SHADOW_QUESTION
                yield Together([inquiry.ask_shadow(question) for inquiry in inquiries])
            return [inquiry.decision() for inquiry in inquiries]

        instant = judge is not None and clients.is_instant(real(judge))
        return job(), 1 if instant else options["max_concurrency"]
