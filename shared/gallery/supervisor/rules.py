"""Rules are data: a metric and a threshold, read from a TOML file."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gallery import files
from pickers import SetupError

DEFAULT = Path(__file__).with_name("rules.toml")
VERSION = 1
COUNTS = {
    "command_failures": "one command fails {} or more times",
    "same_error": "{} or more different commands fail with one error",
    "same_look": "one look-up gives the same result {} or more times",
    "file_edits": "one file is edited {} or more times",
    "corrections": "the user corrects the agent {} or more times",
}
RATES = {
    "progress_rate": "the share of turns that make progress is below {}",
    "command_diversity": "the share of commands that differ is below {}",
}


@dataclass(frozen=True)
class Rule:
    """A count of at least `threshold`, or a rate below it, within `window` turns.

    A rate is not judged on fewer than `minimum` turns or commands.
    """

    name: str
    metric: str
    threshold: float
    window: int = 30
    minimum: int = 10

    def crossed_by(self, value: float) -> bool:
        return value >= self.threshold if self.metric in COUNTS else value < self.threshold

    def __str__(self) -> str:
        wording = (COUNTS | RATES)[self.metric].format(f"{self.threshold:g}")
        return f"{wording} within {self.window} turns"


@dataclass(frozen=True)
class Rulebook:
    """The rules by name, the size of the recent window, and the phrases that mark a correction."""

    rules: Mapping[str, Rule]
    window: int
    corrections: tuple[str, ...]

    def correction_in(self, message: str) -> str | None:
        """The phrase that makes a user's message a correction, if there is one."""
        found = self._phrases.search(_flat(message))
        return found[0] if found else None

    @cached_property
    def _phrases(self) -> re.Pattern[str]:
        patterns = []
        for phrase in map(_flat, self.corrections):
            words = re.escape(phrase.removeprefix("^")).replace("'", "'?")
            patterns.append(
                "^" * phrase.startswith("^") + words + r"(?![a-z])" * phrase[-1].isalpha()
            )
        return re.compile(rf"(?<![a-z])(?:{'|'.join(patterns) or '(?!)'})")


def _flat(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).lower().replace("’", "'").split())


def load_rules(path: str | Path | None = None, *, window: int | None = None) -> Rulebook:
    """The rules in a file, or the defaults. `window` replaces the file's own."""
    path = path or DEFAULT
    try:
        data = tomllib.loads(files.read_text(path))
        _refuse_unknown(data, ("version", "window", "corrections", "rules"), "the file")
        if data.get("version", VERSION) != VERSION:
            raise ValueError(
                f"its version is {data['version']!r}, and must be the number {VERSION}"
            )
        window = _whole(data.get("window", 30) if window is None else window, "window")
        phrases = data["corrections"] if "corrections" in data else load_rules().corrections
        if not isinstance(phrases, list | tuple) or not all(
            isinstance(phrase, str) and phrase.strip("^ \t\n") for phrase in phrases
        ):
            raise ValueError("corrections must be a list of phrases")
        if not isinstance(data.get("rules"), dict) or not data["rules"]:
            raise ValueError("it has no [rules.NAME] table")
        rules = {name: _rule(name, table, window) for name, table in data["rules"].items()}
    except (ValueError, RecursionError) as error:
        hint = "`gallery supervise --print-rules` gives a file to start from"
        raise SetupError(f"{path} is not a valid rules file: {error}. {hint}.") from None
    return Rulebook(rules, window, tuple(phrases))


def _rule(name: str, table: Any, window: int) -> Rule:
    metric = table.get("metric") if isinstance(table, dict) else None
    if not isinstance(metric, str) or metric not in COUNTS | RATES:
        raise ValueError(f"the metric of {name!r} must be one of {', '.join(COUNTS | RATES)}")
    keys = ("at_least",) if metric in COUNTS else ("below", "minimum")
    _refuse_unknown(table, ("metric", "window", *keys), repr(name))
    window = _whole(table.get("window", window), f"the window of {name!r}")
    if metric in COUNTS:
        return Rule(name, metric, _whole(table.get("at_least"), f"at_least of {name!r}"), window)
    below = table.get("below")
    if type(below) not in (int, float) or not 0 < below <= 1:
        raise ValueError(f"below of {name!r} must be above 0 and at most 1, not {below!r}")
    minimum = _whole(table.get("minimum", 10), f"the minimum of {name!r}")
    return Rule(name, metric, below, window, min(minimum, window))


def _whole(value: Any, what: str) -> int:
    if type(value) is not int or value < 1:
        raise ValueError(f"{what} must be a whole number above 0, not {value!r}")
    return value


def _refuse_unknown(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    if unknown := [key for key in table if key not in known]:
        raise ValueError(f"{where} has the key {unknown[0]!r}; it can have {', '.join(known)}")
