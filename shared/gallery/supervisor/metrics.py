"""What code can count in a stretch of turns. No model is involved."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gallery.supervisor.noise import signature
from gallery.supervisor.rules import Rulebook
from gallery.supervisor.turns import FAILURES, Call, Turn

TOP, MANY = 10, 5
UNWRITTEN = ("failed", "declined")


@dataclass(frozen=True)
class Command:
    command: str
    count: int
    failures: int


@dataclass(frozen=True)
class Error:
    error: str
    count: int


@dataclass(frozen=True)
class Correction:
    """What the user typed after `turn`, and the phrase that marks it as a correction."""

    turn: int
    phrase: str
    text: str


@dataclass(frozen=True)
class Metrics:
    """A rate is None when there is nothing to divide by."""

    turns: int
    tool_calls: int
    failed_calls: int
    masked_failures: int
    declined_calls: int
    unread_calls: int
    progress_turns: int
    progress_rate: float | None
    commands: int
    unique_commands: int
    command_diversity: float | None
    top_commands: list[Command]
    top_errors: list[Error]
    edits: dict[str, int]
    corrections: list[Correction]


def measure(turns: Sequence[Turn], rules: Rulebook) -> Metrics:
    """The metrics of these turns: pass all of a run's, or its last few."""
    calls = [call for turn in turns for call in turn.calls]
    outcomes = Counter([call.outcome for call in calls])
    ran = Counter([c.command for c in calls if c.kind == "run" and c.outcome != "declined"])
    failing = [call for call in calls if call.outcome in FAILURES]
    failures = Counter([call.command for call in failing if call.kind == "run"])
    errors = Counter([signature(call.error) for call in failing if call.error])
    edits = Counter([f for c in calls if c.files and c.outcome not in UNWRITTEN for f in c.files])
    progress = sum([turn.progress for turn in turns])
    return Metrics(
        turns=len(turns),
        tool_calls=len(calls),
        failed_calls=outcomes["failed"],
        masked_failures=outcomes["masked"],
        declined_calls=outcomes["declined"],
        unread_calls=_unread(calls),
        progress_turns=progress,
        progress_rate=progress / len(turns) if turns else None,
        commands=ran.total(),
        unique_commands=len(ran),
        command_diversity=len(ran) / ran.total() if ran else None,
        top_commands=[Command(name, n, failures[name]) for name, n in ran.most_common(TOP)],
        top_errors=[Error(*pair) for pair in errors.most_common(TOP)],
        edits=dict(edits.most_common()),
        corrections=corrections(turns, rules),
    )


def _unread(calls: Sequence[Call]) -> int:
    """A few calls may be running still. If most have no result, the results were not understood."""
    acting = [call for call in calls if call.kind in ("run", "edit")]
    waiting = sum([call.outcome == "pending" and not call.is_unread for call in acting])
    are_lost = waiting >= MANY and 2 * waiting > len(acting)
    return sum([call.is_unread for call in calls]) + waiting * are_lost


def corrections(turns: Sequence[Turn], rules: Rulebook) -> list[Correction]:
    return [
        Correction(turn.number, phrase, reply)
        for turn in turns
        for reply in turn.replies
        if (phrase := rules.correction_in(reply))
    ]
