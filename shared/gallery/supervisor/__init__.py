"""A supervisor for coding-agent transcripts: code counts, the model judges.

Nothing here loads a model or LangChain. The judge is in `gallery.supervisor.judging`.
"""

from gallery.supervisor.alerts import Alert, unjudged
from gallery.supervisor.episodes import Episode, find_episodes
from gallery.supervisor.folders import read_runs
from gallery.supervisor.metrics import Metrics, measure
from gallery.supervisor.notes import read_notes
from gallery.supervisor.rules import Rule, Rulebook, load_rules
from gallery.supervisor.transcript import parse_runs
from gallery.supervisor.turns import Call, Run, Turn

__all__ = [
    "Alert",
    "Call",
    "Episode",
    "Metrics",
    "Rule",
    "Rulebook",
    "Run",
    "Turn",
    "find_episodes",
    "load_rules",
    "measure",
    "parse_runs",
    "read_notes",
    "read_runs",
    "unjudged",
]
