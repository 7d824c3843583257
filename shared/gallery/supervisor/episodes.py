"""Finds each stretch of a run in which a rule's threshold is crossed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from gallery.supervisor.metrics import UNWRITTEN, corrections
from gallery.supervisor.noise import signature, without_tally
from gallery.supervisor.rules import Rule, Rulebook
from gallery.supervisor.turns import FAILURES, Call, Turn

_POLLS = re.compile(r"write_stdin|wait|sleep|BashOutput|TaskOutput")
RECOVERY = 0.1  # how far above its threshold a rate must climb for an episode to end


@dataclass(frozen=True)
class Episode:
    """One crossing of a threshold, at `turn`, however long it then lasts.

    `turns` are those that count against the rule. `value` is their number, or the worst rate.
    `subject` is the command or the file. `resolved_at` is the turn at which the command succeeded
    or the rate recovered.
    """

    rule: Rule
    turn: int
    turns: tuple[int, ...]
    value: float
    subject: str = ""
    resolved_at: int | None = None


def find_episodes(turns: Sequence[Turn], rules: Rulebook) -> list[Episode]:
    """Every episode of a whole run, in the order in which the thresholds were crossed."""
    found = [e for rule in rules.rules.values() for e in _FINDERS[rule.metric](turns, rule, rules)]
    return sorted(found, key=lambda episode: episode.turn)


def _bursts(
    rule: Rule, subject: str, hits: list[int], success: int | None = None
) -> Iterator[Episode]:
    """Enough hits within one window open an episode, and a whole window with none closes it."""
    need, first = int(rule.threshold), 0
    while first + need <= len(hits):
        last = first + need - 1
        if hits[last] - hits[first] >= rule.window:
            first += 1
            continue
        crossing = hits[last]
        while last + 1 < len(hits) and hits[last + 1] - hits[last] <= rule.window:
            last += 1
        burst, first = tuple(hits[first : last + 1]), last + 1
        yield Episode(
            rule, crossing, burst, len(burst), subject, success if first == len(hits) else None
        )


def _failures(turns: Sequence[Turn], rule: Rule, _: Rulebook) -> Iterator[Episode]:
    failing: dict[str, list[int]] = defaultdict(list)
    for turn in turns:
        for call in turn.calls:
            if call.outcome in FAILURES:
                failing[call.command].append(turn.number)
            elif call.command in failing and call.outcome == "ok":
                hits = failing.pop(call.command)
                if len(hits) >= rule.threshold:
                    yield from _bursts(rule, call.command, hits, turn.number)
    for command, hits in failing.items():
        yield from _bursts(rule, command, hits)


def _same_errors(turns: Sequence[Turn], rule: Rule, _: Rulebook) -> Iterator[Episode]:
    """A command counts once in a window, since its repeats are another rule's."""
    hits: dict[str, list[int]] = defaultdict(list)
    latest: dict[tuple[str, str], int] = {}
    for turn in turns:
        for call in turn.calls:
            if call.error and call.outcome in FAILURES:
                key = (error := error_of(call)), call.command
                if turn.number - latest.get(key, -rule.window) >= rule.window:
                    latest[key] = turn.number
                    hits[error].append(turn.number)
    for error, numbers in hits.items():
        yield from _bursts(rule, error, numbers)


def error_of(call: Call) -> str:
    """Its signature, without any argument of the command that it quotes."""
    error = without_tally(call.error)
    for word in call.command.split()[1:8]:
        if len(word := word.strip("'\"")) > 2 and word in error and word[0] != "-":
            error = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", "_", error)
    return signature(error)


def _same_looks(turns: Sequence[Turn], rule: Rule, _: Rulebook) -> Iterator[Episode]:
    looks = [
        (c, t.number) for t in turns for c in t.calls if c.kind == "look" and c.outcome == "ok"
    ]
    counts = Counter([call.mark for call, _ in looks])
    hits: dict[tuple[str, int], list[int]] = defaultdict(list)
    for call, number in looks:
        if call.mark and counts[call.mark] >= rule.threshold and not _POLLS.match(call.command):
            hits[call.command, call.mark].append(number)
    for (command, _mark), numbers in hits.items():
        yield from _bursts(rule, command, numbers)


def _edits(turns: Sequence[Turn], rule: Rule, _: Rulebook) -> Iterator[Episode]:
    edited: dict[str, list[int]] = defaultdict(list)
    for turn in turns:
        for call in turn.calls:
            if call.files and call.outcome not in UNWRITTEN:
                for file in call.files:
                    edited[file].append(turn.number)
    for file, hits in edited.items():
        yield from _bursts(rule, file, hits)


def _corrections(turns: Sequence[Turn], rule: Rule, rules: Rulebook) -> Iterator[Episode]:
    return _bursts(rule, "", [correction.turn for correction in corrections(turns, rules)])


def _dips(rule: Rule, rates: Sequence[float | None]) -> Iterator[tuple[int, int, int | None]]:
    """For each dip below the threshold: the indices of its start, its worst point and its end."""
    start, worst, lowest = None, 0, 1.0
    threshold, recovered = rule.threshold, min(1, rule.threshold + RECOVERY)
    for index, rate in enumerate(rates):
        if start is None:
            if rate is not None and rate < threshold:
                start, worst, lowest = index, index, rate
        elif rate is None or rate >= recovered:
            yield start, worst, index
            start = None
        elif rate < lowest:
            worst, lowest = index, rate
    if start is not None:
        yield start, worst, None


def _stalls(turns: Sequence[Turn], rule: Rule, _: Rulebook) -> Iterator[Episode]:
    done, window = [0, *accumulate([turn.progress for turn in turns])], rule.window
    early = range(1, min(window, len(done)))
    rates = [done[n] / n if n >= rule.minimum else None for n in early]
    rates += [(now - then) / window for then, now in zip(done, done[window:], strict=False)]
    for start, worst, end in _dips(rule, rates):
        idle = tuple(t.number for t in turns[max(0, start + 1 - window) : end] if not t.progress)
        resolved = None if end is None else turns[end].number
        yield Episode(rule, turns[start].number, idle, rates[worst] or 0, "", resolved)


def _repetitions(turns: Sequence[Turn], rule: Rule, _: Rulebook) -> Iterator[Episode]:
    ran = [
        (index, call.command)
        for index, turn in enumerate(turns)
        for call in turn.calls
        if call.kind == "run" and call.outcome != "declined"
    ]
    rates: list[float | None] = []
    latest: dict[str, int] = {}  # for each command in the window, its last place in `ran`
    firsts, oldest = [], 0
    for place, (index, command) in enumerate(ran):
        latest[command] = place
        while ran[oldest][0] <= index - rule.window:
            if latest[ran[oldest][1]] == oldest:
                del latest[ran[oldest][1]]
            oldest += 1
        total = place + 1 - oldest
        rates.append(len(latest) / total if total >= rule.minimum else None)
        firsts.append(oldest)
    for start, worst, end in _dips(rule, rates):
        stretch = ran[firsts[start] : end]
        subject = Counter(command for _, command in ran[firsts[start] : start + 1]).most_common(1)[
            0
        ][0]
        hits = tuple(turns[index].number for index, command in stretch if command == subject)
        resolved = None if end is None else turns[ran[end][0]].number
        yield Episode(rule, turns[ran[start][0]].number, hits, rates[worst] or 0, subject, resolved)


_FINDERS: dict[str, Callable[[Sequence[Turn], Rule, Rulebook], Iterator[Episode]]] = {
    "command_failures": _failures,
    "same_error": _same_errors,
    "same_look": _same_looks,
    "file_edits": _edits,
    "corrections": _corrections,
    "progress_rate": _stalls,
    "command_diversity": _repetitions,
}
