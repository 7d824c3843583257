"""The models of a contest, behind the tape that keeps their calls."""

from collections import Counter
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel

from gallery.contest.settings import Model, Settings
from gallery.models import Models, roles
from gallery.models.recorded import RecordedChat
from gallery.models.tape import Tape


def cast(settings: Settings, tape: Tape, usual: str = "local") -> list[Models]:
    """A set of models for each writer. `usual` is the embedded pair to take if none is named."""
    if settings.models:
        return [settings.models]
    named = roles.named_in_environment()
    seen: Counter[str] = Counter()

    def model(given: Model, role: str) -> BaseChatModel:
        if isinstance(given, str):
            return roles.chat(given, role, tape)
        if isinstance(given, RecordedChat):
            return given.model_copy(update={"tape": tape}) if given.tape.mode == "live" else given
        about: Any = given._get_ls_params()
        seen[name := f"{about.get('ls_provider')}:{about.get('ls_model_name')}"] += 1
        return roles.behind(tape, given, name + f"#{seen[name]}" * (seen[name] > 1))

    writers = [each for n, each in enumerate(settings.writers) if not _repeats(settings, n)]
    judge = settings.judge or named.get("judge")
    shared = model(judge, "judge") if judge else None
    embedded = roles.on_tape(tape, writer="local", judge="local", embedder=settings.embedder)
    sets = []
    for each in writers or [named.get("writer", usual)]:
        writer = model(each, "writer")
        own = model(each, "judge") if isinstance(each, str) and not shared else writer
        sets.append(replace(embedded, writer=writer, judge=shared or own))
    return sets


def _repeats(settings: Settings, number: int) -> bool:
    writer = settings.writers[number]
    return isinstance(writer, str) and writer in settings.writers[:number]
