"""Codex's code mode: the model writes a script, and only later items say what the script ran."""

import re
from dataclasses import fields
from typing import Any

from gallery.supervisor.calls import is_declined, make_call, settle
from gallery.supervisor.formats import codex_items
from gallery.supervisor.turns import Call, Turn

_TOOL = re.compile(r"\btools\.(\w+)")
_ITEMS = {
    "exec_command": codex_items.COMMAND,
    "shell_command": codex_items.COMMAND,
    "shell": codex_items.COMMAND,
    "apply_patch": codex_items.PATCH,
    "mcp": codex_items.TOOL,
}


class Scripts:
    """A script holds a place for each kind of item that it should bring. One that stays empty is unread."""

    def __init__(self) -> None:
        self._open: dict[str, list[Call]] = {}
        self._places: dict[str, list[Call]] = {kind: [] for kind in _ITEMS.values()}
        self.turn: Turn | None = None

    def __contains__(self, key: str) -> bool:
        return key in self._open

    def begin(self, key: str, script: str, turn: Turn) -> None:
        names = _TOOL.findall(script) or ["shell"]  # it may reach a tool in a way that is not seen
        wanted = dict.fromkeys(_ITEMS.get(name.partition("__")[0], name) for name in names)
        calls = self._open[key] = [
            Call("look", "exec") if each in self._places else make_call(each, {"": script})
            for each in wanted
        ]
        for each, call in zip(wanted, calls, strict=True):
            self._places.get(each, []).append(call)
        self.turn = turn
        turn.calls += calls

    def take(self, item: dict[str, Any], turn: Turn) -> None:
        call, places = codex_items.call_of(item), self._places[codex_items.kind_of(item)]
        if not places:
            turn.calls.append(call)
            return
        place = places.pop()
        for field in fields(Call):
            setattr(place, field.name, getattr(call, field.name))

    def end(self, key: str, output: str) -> None:
        has_failed = output.startswith("Script failed")
        for call in (call for call in self._open.pop(key) if call.outcome == "pending"):
            places = next(
                (p for p in self._places.values() if any(c is call for c in p[-8:])), None
            )
            if places and not (has_failed or is_declined(output)):
                call.is_unread = True
            elif is_declined(output):
                call.outcome = "declined"
            else:
                settle(call, output.partition("Output:\n")[2] or output, has_failed)
            if places and not call.is_unread:
                places[:] = [each for each in places if each is not call]
