"""The model commits to categorical features in a Pydantic schema, and Python composes the decision."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pickers.audit import Audit
    from pickers.calibration import Calibration
    from pickers.choice import Choice
    from pickers.choose import achoose, choose
    from pickers.coin import Judge, coin_flip
    from pickers.composers import all_pass, route_on_counts, weighted_sum
    from pickers.decision import Decision
    from pickers.decision_model import as_decision_model
    from pickers.diagnosis import Diagnosis
    from pickers.errors import SchemaError, SetupError, Undecided
    from pickers.evaluation import Evaluation
    from pickers.features import Ask, Measured, make_schema
    from pickers.picker import Picker
    from pickers.prompts import quote
    from pickers.voting import Vote, majority_vote, normalise
    from pickers.weights import fit_weights

__all__ = [
    "Ask",
    "Audit",
    "Calibration",
    "Choice",
    "Decision",
    "Diagnosis",
    "Evaluation",
    "Judge",
    "Measured",
    "Picker",
    "SchemaError",
    "SetupError",
    "Undecided",
    "Vote",
    "achoose",
    "all_pass",
    "as_decision_model",
    "choose",
    "coin_flip",
    "fit_weights",
    "majority_vote",
    "make_schema",
    "normalise",
    "quote",
    "route_on_counts",
    "weighted_sum",
]

_MODULES = {
    "audit": ["Audit"],
    "calibration": ["Calibration"],
    "choice": ["Choice"],
    "choose": ["achoose", "choose"],
    "coin": ["Judge", "coin_flip"],
    "composers": ["all_pass", "route_on_counts", "weighted_sum"],
    "decision": ["Decision"],
    "decision_model": ["as_decision_model"],
    "diagnosis": ["Diagnosis"],
    "evaluation": ["Evaluation"],
    "errors": ["SchemaError", "SetupError", "Undecided"],
    "features": ["Ask", "Measured", "make_schema"],
    "picker": ["Picker"],
    "prompts": ["quote"],
    "voting": ["Vote", "majority_vote", "normalise"],
    "weights": ["fit_weights"],
}


class _Package(ModuleType):
    """Imports each name on first use, so that `SetupError` alone does not load LangChain."""

    def __getattr__(self, name: str) -> Any:
        for module, names in _MODULES.items():
            if name in names:
                setattr(self, name, getattr(import_module(f"pickers.{module}"), name))
                return vars(self)[name]
        raise AttributeError(f"module 'pickers' has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        # Importing the module `pickers.choose` must not hide the function of that name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *__all__})


sys.modules[__name__].__class__ = _Package
