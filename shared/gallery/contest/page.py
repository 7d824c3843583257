"""`report.html`: one file that needs no network. Its script shows every text as text."""

import base64
import hashlib
import html
import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from string import Template
from typing import Any

from gallery.contest import prices
from gallery.contest.runs import LONGEST_TEXT, Run, clipped
from pickers.display import Table, cell

ROOM = 30_000_000  # characters of the runs' text. Past it, each text is cut shorter


def render(
    table: Table, picture: str, verdict: str, runs: Sequence[Run], labels: Sequence[str]
) -> str:
    assets = files(__package__) / "assets"
    script = (assets / "report.js").read_text("utf-8")
    data = json.dumps({"contestants": labels, "tasks": _within_room(_tasks(runs, labels))})
    return Template((assets / "report.html").read_text("utf-8")).substitute(
        style=(assets / "report.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=data.replace("<", "\\u003c"),
        verdict=html.escape(verdict),
        title=html.escape(table.title),
        note=html.escape(table.note),
        table=_table(table),
        picture=picture,
    )


def _table(table: Table) -> str:
    """Each cell carries its heading, which a narrow screen shows beside it."""
    names = [html.escape(name.strip() or "mark") for name in table.headers]
    head = "".join(f'<th scope="col">{name}</th>' for name in names)
    body = (
        "".join(
            f'<td data-name="{n}">{html.escape(cell(v))}</td>'
            for n, v in zip(names, row, strict=True)
        )
        for row in table.rows
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody><tr>{'</tr><tr>'.join(body)}</tr></tbody></table>"


def _tasks(runs: Sequence[Run], labels: Sequence[str]) -> list[dict[str, Any]]:
    tasks: dict[str, dict[str, Any]] = {}
    for run in runs:
        blank = {
            "id": run.task,
            "question": run.question,
            "expected": run.expected,
            "runs": [None] * len(labels),
        }
        tasks.setdefault(run.task, blank)["runs"][labels.index(run.contestant)] = _run(run)
    return list(tasks.values())


def _run(run: Run) -> dict[str, Any]:
    costs = [f"{run.calls} call{'s' * (run.calls != 1)}"]
    costs += [f"{run.tokens:,} tokens"] if run.tokens else []
    costs += [prices.dollars(run.cost)] if run.cost else []
    costs += [f"{run.seconds:.1f} s"] if run.seconds is not None else []
    return {
        "outcome": run.outcome,
        "answer": run.answer,
        "reason": run.reason,
        "costs": ", ".join(costs),
        "messages": [[_speaker(each), _said(each)] for each in run.messages],
        "calls": [[each["model"], each["asked"], _said(each)] for each in run.model_calls],
        "decisions": list(map(_decision, run.decisions)),
    }


def _speaker(message: dict[str, Any]) -> str:
    if message["role"] == "tool":
        return f"tool {message.get('name') or ''}{', error' * message.get('is_error', False)}"
    return {"human": "user", "ai": "model"}.get(message["role"], str(message["role"]))


def _said(message: dict[str, Any]) -> str:
    calls = [f"calls {call}" for call in message.get("tool_calls", [])]
    return "\n".join(filter(None, [message["text"], *calls]))


def _decision(decision: dict[str, Any]) -> list[str]:
    value = (
        decision["outcome"] if decision["settled"] else (decision["failure"] or {}).get("reason")
    )
    inputs = [f"{name}: {text}" for name, text in decision["inputs"].items()]
    readings = [
        f"{name} = {r['value']} ({r['source']})" for name, r in decision["readings"].items()
    ]
    return [f"{decision['picker']}: {value}", "\n".join(inputs), "\n".join(readings)]


def _within_room(data: Any) -> Any:
    def texts(value: Any) -> Iterator[str]:
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                yield from texts(each)

    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: cut(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(cut, value))
        return clipped(value, most) if isinstance(value, str) else value

    lengths, most = list(map(len, texts(data))), 4 * LONGEST_TEXT
    while most > 100 and sum(min(length, most) for length in lengths) > ROOM:
        most //= 2
    return cut(data)
