"""All that a contest can be told. Each setting is also a flag of `gallery bench`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import BaseTool

from gallery.bench.splits import SPLITS
from gallery.models import Models
from pickers import Picker, SetupError

MAX_JOBS = 256
Model = str | BaseChatModel


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`own` names your graphs and functions. `models` stands in for `writer`, `judge` and `embedder`."""

    names: Sequence[str] = ()
    own: Mapping[str, Any] = field(default_factory=dict)
    tasks: str | Path | Sequence[str | Path] | Sequence[Mapping[str, Any]]
    columns: Mapping[str, str] = field(default_factory=dict)
    split: str | None = None
    limit: int | None = None
    tools: str | Path | Sequence[BaseTool] | None = None
    docs: str | Path | BaseRetriever | None = None
    instructions: str | None = None
    scorer: str | Picker[Any] | Callable[[str, Any], Any] | None = None
    writer: Model | Sequence[Model] | None = None
    judge: Model | None = None
    embedder: str | None = None
    models: Models | None = None
    jobs: int = 8
    max_calls: int | None = None
    max_cost: float | None = None
    timeout: float | None = None
    scheduler: str | None = None
    fresh: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.jobs <= MAX_JOBS:
            raise SetupError(f"--jobs is {self.jobs}. Give a number from 1 to {MAX_JOBS}.")
        for name in ("limit", "max_calls", "max_cost", "timeout"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise SetupError(f"--{name.replace('_', '-')} is {value}. Give a number above 0.")
        if self.split not in (None, *SPLITS):
            raise SetupError(f"--split is {self.split!r}. Use {' or '.join(SPLITS)}.")
        if self.models and (self.writer or self.judge or self.embedder):
            raise SetupError("Give `models`, or else `writer`, `judge` and `embedder`.")

    @property
    def files(self) -> list[str]:
        """The task files and public sets. Empty if the tasks were given as rows."""
        given = [self.tasks] if isinstance(self.tasks, str | Path) else self.tasks
        return [str(each) for each in given if isinstance(each, str | Path)]

    @property
    def writers(self) -> list[Model]:
        if self.writer is None:
            return []
        return list(self.writer) if isinstance(self.writer, list | tuple) else [self.writer]  # type: ignore[list-item]

    @property
    def is_plain_data(self) -> bool:
        """Whether it holds only names and paths, which mean the same to another process."""
        given = [self.tools, self.docs, self.scorer, self.judge, *self.writers]
        is_named = all(isinstance(each, str | Path | None) for each in given)
        return is_named and not (self.own or self.models)
