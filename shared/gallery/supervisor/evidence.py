"""What the judge is told about an episode: code's numbers, and a few excerpts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gallery.supervisor.episodes import Episode, error_of
from gallery.supervisor.metrics import UNWRITTEN
from gallery.supervisor.noise import plain
from gallery.supervisor.rules import Rule, Rulebook
from gallery.supervisor.turns import FAILURES, Run, Turn

EARLIER_TURNS = 100
WIDTH = 300


@dataclass(frozen=True)
class Passage:
    """A text that retrieval can find. The task and the notes have turn 0."""

    turn: int
    speaker: Literal["agent", "user", "notes"]
    text: str

    @property
    def source(self) -> str:
        if self.speaker == "notes":
            return "your notes"
        if self.speaker == "user":
            return f"the user, after turn {self.turn}" if self.turn else "the task"
        return f"turn {self.turn}"


@dataclass(frozen=True)
class Evidence:
    """`errors`, what the agent `said` and what it `heard` from the user are in the run's order.

    `failures` and `edits` count all calls during the episode. `earlier` is what retrieval searches.
    `intervened` is false if a command recovered with no other command or edit since it last failed.
    """

    rule: Rule
    value: float
    subject: str = ""
    recovered: bool = False
    intervened: bool = True
    failures: int = 0
    edits: int = 0
    errors: Sequence[str] = ()
    said: Sequence[str] = ()
    heard: Sequence[str] = ()
    earlier: Sequence[Passage] = ()

    @property
    def claim(self) -> str:
        """What happened, as a note that expects it might say."""
        return {
            "command_failures": f"{self.subject} fails",
            "same_error": f"commands fail with {self.subject}",
            "same_look": f"{self.subject} is run many times",
            "file_edits": f"{self.subject} is edited many times",
            "command_diversity": f"{self.subject} is run many times",
            "progress_rate": "the agent talks and does not use tools",
            "corrections": "the user corrects the agent",
        }[self.rule.metric]

    @property
    def numbers(self) -> str:
        name = self.rule.metric.replace("_", " ")
        value = f"{name}: {round(self.value, 2):g}" + f" ({self.subject})" * bool(self.subject)
        return f"{value}; edits meanwhile: {self.edits}; {'over now' if self.recovered else 'not over'}"


def gather(run: Run, episode: Episode, rules: Rulebook) -> Evidence:
    """The evidence on one episode of a run."""
    first, last = min(episode.turns, default=episode.turn), max(episode.turns, default=episode.turn)
    during = run.turns[first - 1 : last]
    calls = [call for turn in during for call in turn.calls]
    failed = [call for call in calls if call.outcome in FAILURES]
    heard = [reply for turn in during for reply in turn.replies]
    said = [run.turns[number - 1].text for number in episode.turns]
    after = [
        call for turn in run.turns[last - 1 : episode.resolved_at or last] for call in turn.calls
    ]
    errors: list[str] = []
    if episode.rule.metric in ("command_failures", "same_error"):
        own = (call for call in failed if episode.subject in (call.command, error_of(call)))
        errors = [call.error or "no output" for call in own]
        # The agent says what it makes of a failure in the turns after it.
        ends = [*episode.turns[1:], episode.resolved_at or last + 3]
        said = [_first_words(run.turns[a:b]) for a, b in zip(episode.turns, ends, strict=True)]
    elif episode.rule.metric == "corrections":
        heard = [reply for reply in heard if rules.correction_in(reply)]
    return Evidence(
        rule=episode.rule,
        value=episode.value,
        subject=plain(episode.subject, 100),
        recovered=episode.resolved_at is not None,
        intervened=any(
            c.files or (c.kind == "run" and c.command != episode.subject) for c in after
        ),
        failures=len(failed),
        edits=sum(bool(call.files) and call.outcome not in UNWRITTEN for call in calls),
        errors=_excerpts(errors),
        said=_excerpts(said),
        heard=_excerpts(heard),
        earlier=_before(run, episode.turn),
    )


def _first_words(turns: Sequence[Turn]) -> str:
    return next((turn.text for turn in turns if turn.text), "")


def _excerpts(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(plain(text, WIDTH) for text in texts if text)


def _before(run: Run, number: int) -> tuple[Passage, ...]:
    """The task and the turns before this one. Of equal texts, the first is kept."""
    passages = [Passage(0, "user", run.task)]
    for turn in run.turns[max(0, number - 1 - EARLIER_TURNS) : number - 1]:
        passages.append(Passage(turn.number, "agent", turn.text))
        passages += [Passage(turn.number, "user", reply) for reply in turn.replies]
    texts = {(p.speaker, plain(p.text, WIDTH)): p.turn for p in reversed(passages) if p.text}
    found = (Passage(turn, speaker, text) for (speaker, text), turn in texts.items())
    return tuple(sorted(found, key=lambda passage: passage.turn))
