"""ATIF, the Agent Trajectory Interchange Format: a step holds its calls and their results."""

import json
import re
from typing import Any

from gallery.supervisor.calls import (
    arguments_of,
    is_declined,
    make_call,
    settle,
    settle_by_text,
    shell_call,
    text_of,
)
from gallery.supervisor.turns import Call, Run

_JSON_KEYS = re.compile(r'"keystrokes"\s*:\s*("(?:\\.|[^"\\])*")')
_XML_KEYS = re.compile(r"<keystrokes[^>]*>(.*?)</keystrokes>", re.S)


def opened(record: dict[str, Any]) -> "tuple[Atif, list[Any]] | None":
    if "schema_version" not in record or not isinstance(record.get("steps"), list):
        return None
    if not str(record["schema_version"]).startswith("ATIF") and "agent" not in record:
        return None
    reader = Atif()
    reader.run.name = str(record.get("session_id") or "")
    if rest := record.get("continued_trajectory_ref"):
        reader.run.warnings.append(f"the run continues in {str(rest)[:200]}")
    return reader, record["steps"]


class Atif:
    def __init__(self) -> None:
        self.run = Run("atif")

    def feed(self, step: dict[str, Any]) -> None:
        message = text_of(step.get("message"))
        if step.get("is_copied_context"):
            return
        if step["source"] == "user":
            self.run.hear(message)
        elif step["source"] == "agent":
            given = step.get("tool_calls") or []
            calls = [make_call(c["function_name"], arguments_of(c.get("arguments"))) for c in given]
            calls = calls or _typed_in(message)
            self.run.begin(message).calls += calls
            by_id = {c.get("tool_call_id"): call for c, call in zip(given, calls, strict=False)}
            results = (step.get("observation") or {}).get("results") or []
            self.run.stray_results += 0 if calls else sum("source_call_id" in r for r in results)
            _answer(calls, by_id, results)


def _typed_in(message: str) -> list[Call]:
    """Terminus can write its commands inside the message, as JSON or as XML."""
    typed = [json.loads(keys, strict=False) for keys in _JSON_KEYS.findall(message)]
    return [shell_call(keys) for keys in typed or _XML_KEYS.findall(message)]


def _answer(calls: list[Call], by_id: dict[Any, Call], results: list[dict[str, Any]]) -> None:
    """Results with no id go by position. One screen after several commands goes to the last."""
    acting = [call for call in calls if call.kind != "other"]
    targets = calls if len(results) == len(calls) else (acting or calls)[-len(results) :]
    for position, result in enumerate(results):
        key = result.get("source_call_id")
        call = by_id.get(key) if key else next(iter(targets[position:]), None)
        if call is None:
            continue
        output, extra = text_of(result.get("content")), result.get("extra") or {}
        if is_declined(output[:60]):
            call.outcome = "declined"
        elif extra.get("is_error") or extra.get("exit_code"):
            settle(call, output, True)
        else:
            settle_by_text(call, output)
