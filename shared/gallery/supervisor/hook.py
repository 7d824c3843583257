"""`gallery supervise --hook`: tells a running Claude Code of each alert, once."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from gallery import files, paths
from gallery.supervisor.report import Report
from pickers import SetupError

ADVICE = "Stop and think about why before you try the same thing again."


@dataclass(frozen=True)
class Event:
    name: str
    transcript: str

    @classmethod
    def parse(cls, text: bytes) -> "Event":
        try:
            given = json.loads(text)
            return cls(str(given["hook_event_name"]), str(given["transcript_path"]))
        except (ValueError, KeyError, TypeError):
            raise SetupError(
                "--hook reads JSON with hook_event_name and transcript_path on standard input."
            ) from None


def reply_to(event: Event, reports: Sequence[Report]) -> str:
    """The hook's output: nothing, unless an episode that is not over has a new alert that stands."""
    standing = {
        json.dumps([alert.episode.rule.name, alert.episode.turn]): alert.reason
        for report in reports
        for alert in report.alerts
        if alert.stands
        and alert.episode.resolved_at is None
        and len(report.run.turns) - max(alert.episode.turns, default=0) < report.window
    }
    name = hashlib.sha256(event.transcript.encode(errors="replace")).hexdigest()[:24]
    path = paths.cache() / "hooks" / name
    with paths.lock(path):  # parallel calls each run the hook
        told = set(files.read_text(path).splitlines()) if path.exists() else set()
        if not (news := [reason for key, reason in standing.items() if key not in told]):
            return ""
        files.write_text(path, "\n".join(sorted(told | standing.keys())))
    said = f"The supervisor counted: {' '.join(news)}"
    context = {"hookEventName": event.name, "additionalContext": f"{said} {ADVICE}"}
    return json.dumps({"systemMessage": said, "hookSpecificOutput": context})
