"""Watches a transcript that is still being written."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from gallery.supervisor.alerts import Alert
from gallery.supervisor.folders import Folder
from gallery.supervisor.report import Report
from gallery.supervisor.transcript import Transcript
from pickers import SetupError

POLL = 0.5
RETRY = 60.0  # seconds after which alerts that a judge could not rule on are tried again


@dataclass
class News:
    """Remembers what has been said, so that each episode is announced once."""

    _told: dict[Any, Any] = field(default_factory=dict)

    def of(self, number: int, report: Report) -> list[tuple[Alert, bool]]:
        """Each alert that is new (True), or that has changed its verdict or ended (False)."""
        news = []
        for alert in report.alerts:
            episode = alert.episode
            key = (number, episode.rule.name, episode.subject, episode.turn)
            state = (alert.verdict, episode.resolved_at)
            if self._told.get(key) != state:
                news.append((alert, key not in self._told))
                self._told[key] = state
        return news


def watch(
    transcript: Transcript | Folder, examine: Callable[[], list[Report]]
) -> Iterator[list[Report]]:
    """Fresh reports whenever the file changes. It may be empty at first, or be replaced later."""
    transcript.refresh()
    if transcript.is_foreign:
        transcript.check()
    changed, retry_at = True, float("inf")
    while True:
        began = time.monotonic()
        if any(part.runs for part in transcript.parts) and (changed or began > retry_at):
            reports = examine()
            waiting = any(a.verdict == "unjudged" for report in reports for a in report.alerts)
            retry_at = time.monotonic() + RETRY if waiting else float("inf")
            yield reports
        time.sleep(POLL)
        try:
            changed = transcript.refresh()
        except SetupError:  # it is being replaced
            changed = False
