"""Codex CLI: everything is written twice, so calls come from `response_item`, but for a script's."""

import re
from typing import Any

from gallery.supervisor.calls import arguments_of, is_declined, make_call, settle, text_of, unread
from gallery.supervisor.formats import codex_items
from gallery.supervisor.formats.code_mode import Scripts
from gallery.supervisor.turns import FAILURES, Call, Run, Turn

_LINES = ("session_meta", "response_item", "event_msg", "turn_context")
_CALLS = (
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "web_search_call",
    "tool_search_call",
)
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_STATUS = re.compile(
    r"^(?:(?:Exit code:|Process exited with code) (-?\d{1,10})|Process running with session ID (\d+))",
    re.M,
)
_REFUSAL = re.compile(
    r"apply_patch verification failed|failed to |unsupported call|execution error|error\b|invalid "
    r"|\w+ failed\b|patch rejected|command timed out",
    re.I,
)
_INJECTED = ("<", "# AGENTS.md", "Warning: ", "Another language model started")
_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7)")


class Codex:
    def __init__(self) -> None:
        self.run = Run("codex")
        self._open: Turn | None = None
        self._calls: dict[str, Call] = {}
        self._processes: dict[str, Call] = {}
        self._polls: dict[str, Call] = {}
        self._scripts = Scripts()
        self._meta: dict[str, Any] | None = None
        self._forked = self._inherited = False
        self._heard: tuple[str, int, str] | None = None

    @staticmethod
    def recognises(line: dict[str, Any]) -> bool:
        return line.get("type") in _LINES and isinstance(line.get("payload"), dict)

    def feed(self, line: dict[str, Any]) -> None:
        stream = line.get("type")
        if stream not in _LINES:
            return
        item = line["payload"]
        kind = item.get("type")
        if stream == "session_meta":
            self._meta = self._meta or {k: v for k, v in item.items() if isinstance(v, str | int)}
            self._forked |= bool(item.get("forked_from_id")) or item.get("id") != self._meta.get(
                "id"
            )
        elif stream == "turn_context" or kind == "task_started":
            self._open, self._inherited = None, self._predates_fork(item)
        elif self._inherited or ("ordinal" in line and self._precedes_own_history(line["ordinal"])):
            return
        elif stream == "response_item":
            self._item(kind, item)
        elif kind == "user_message":
            self._hear(stream, text_of(item.get("message")))
        elif kind == "item_completed":
            self._completed(item["item"])
        elif kind == "exec_command_end" and (call := self._calls.get(item.get("call_id"))):
            if item.get("status") == "declined":
                call.outcome = "declined"
            elif call.outcome == "pending":
                settle(call, text_of(item.get("aggregated_output")), bool(item.get("exit_code")))

    def _completed(self, item: dict[str, Any]) -> None:
        kind = codex_items.kind_of(item)
        is_the_agents = item.get("source") not in ("user_shell", "unified_exec_interaction")
        if kind == "usermessage":
            self._hear("event_msg", text_of(item.get("content")))
        elif kind in (codex_items.COMMAND, codex_items.PATCH, codex_items.TOOL) and is_the_agents:
            if call := self._calls.get(item.get("id", "")):
                codex_items.conclude(call, item)
            else:
                self._scripts.take(item, self._scripts.turn or self._turn())

    def _predates_fork(self, item: dict[str, Any]) -> bool:
        """A fork replays its parent's turns. Their ids begin with a time before the fork's own."""
        turn = _UUID7.match(str(item.get("turn_id")))
        fork = _UUID7.match(str((self._meta or {}).get("id")))
        return bool(self._forked and turn and fork and turn[0] < fork[0])

    def _precedes_own_history(self, ordinal: int) -> bool:
        return ordinal < int((self._meta or {}).get("subagent_history_start_ordinal", 0))

    def _item(self, kind: str, item: dict[str, Any]) -> None:
        if kind in _CALLS:
            self._call(kind, item)
        elif kind in _OUTPUTS:
            self._open = None
            self._output(item["call_id"], item.get("output"))
        elif kind == "message" and item["role"] == "assistant":
            self._turn().say(text_of(item["content"]))
        elif kind == "message" and item["role"] == "user":
            self._open = None
            if not (text := text_of(item["content"]).lstrip()).startswith(_INJECTED):
                self._hear("response_item", text)
        elif kind.endswith("_call") and kind != "image_generation_call":
            self._turn().calls.append(unread(kind))

    def _turn(self) -> Turn:
        """What the model writes before it next reads something is one turn."""
        self._open = self._open or self.run.begin()
        return self._open

    def _hear(self, stream: str, text: str) -> None:
        """A prompt is in both streams, or in only one. It is kept once."""
        self._open = None
        text = text.rpartition("## My request for Codex:")[2].strip()
        if (
            self._heard
            and self._heard[0] != stream
            and self._heard[1:] == (len(self.run.turns), text)
        ):
            self._heard = None
        else:
            self._heard = (stream, len(self.run.turns), text)
            self.run.hear(text)

    def _call(self, kind: str, item: dict[str, Any]) -> None:
        name, key = item.get("name") or kind.removesuffix("_call"), item.get("call_id", "")
        arguments = arguments_of(item.get("arguments") or item.get("input") or item.get("action"))
        if name == "exec" and kind == "custom_tool_call":
            self._scripts.begin(key, str(item["input"]), self._turn())
            return
        call = self._calls[key] = make_call(name, arguments)
        self._turn().calls.append(call)
        if name == "write_stdin" and (
            first := self._processes.get(str(arguments.get("session_id")))
        ):
            self._polls[key] = first

    def _output(self, key: str, given: Any) -> None:
        output = text_of(given.get("content") if isinstance(given, dict) else given)
        if key in self._scripts:
            self._scripts.end(key, output)
            return
        if not (call := self._calls.get(key)):
            self.run.stray_results += 1
            return
        if key in self._polls:  # the exit code belongs to the command that this call waited for
            call.outcome, call = "ok", self._polls.pop(key)
        if output.startswith('{"output"') and "metadata" in (wrapped := arguments_of(output)):
            settle(call, text_of(wrapped["output"]), bool(wrapped["metadata"].get("exit_code")))
            return
        header, found, body = output.partition("Output:\n")
        if status := _STATUS.search(header if found else header[:300]):
            if status[2]:
                self._processes[status[2]] = call
            elif call.outcome == "pending":
                settle(call, body, int(status[1]) != 0)
        elif is_declined(output) or "aborted by user" in output[:100]:
            call.outcome = "declined"
        elif call.outcome == "pending":
            refused = call.command.startswith("spawn_agent") and not output.startswith("{")
            settle(call, output, refused or bool(_REFUSAL.match(output)))
            call.is_unread |= call.kind == "run" and call.outcome not in FAILURES  # no exit code
