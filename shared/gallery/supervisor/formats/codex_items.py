"""Codex's items: finished commands, patches and tool calls, as its rollouts and `exec --json` give them."""

import shlex
from contextlib import suppress
from typing import Any

from gallery.supervisor import shell
from gallery.supervisor.calls import arguments_of, make_call, settle, text_of, unread
from gallery.supervisor.turns import Call, Run, Turn

COMMAND, PATCH, TOOL = "commandexecution", "filechange", "mcptoolcall"
_EVENTS = ("thread.started", "turn.started", "item.started", "item.completed")
_NO_CALL = ("agentmessage", "reasoning", "plan", "error", "usermessage", "contextcompaction")


def kind_of(item: dict[str, Any]) -> str:
    """Rollouts write `CommandExecution`, and `exec --json` writes `command_execution`."""
    return str(item.get("type") or item.get("item_type")).replace("_", "").lower()


def call_of(item: dict[str, Any]) -> Call:
    kind = kind_of(item)
    if kind == COMMAND:
        call = make_call("shell", {"command": _words(item.get("command"))})
    elif kind == PATCH:
        paths = (each["path"] if isinstance(each, dict) else each for each in item["changes"])
        files = tuple(map(shell.tidy_path, paths))
        call = Call("edit", " ".join(("edit", *files[:3])), files)
    elif kind == "websearch":
        call = make_call("web_search", {"query": item.get("query")})
    elif kind == "todolist":
        call = make_call("update_plan", {})
    elif "tool" in item:
        call = make_call(str(item["tool"]), arguments_of(item.get("arguments")))
    else:
        return unread(kind)
    conclude(call, item)
    return call


def conclude(call: Call, item: dict[str, Any]) -> None:
    if (status := item.get("status")) == "declined":
        call.outcome = "declined"
    elif status != "in_progress" and call.outcome == "pending":
        result, error = item.get("result") or {}, item.get("error") or {}
        texts = [
            item.get("stdout"),
            item.get("stderr"),
            result.get("content"),
            error.get("message"),
        ]
        failed = status == "failed" or bool(item.get("exit_code") or result.get("isError"))
        settle(call, text_of(item.get("aggregated_output") or texts), failed)


def _words(command: Any) -> Any:
    """`exec --json` joins `bash -lc SCRIPT` into one string."""
    with suppress(ValueError):
        if isinstance(command, str) and " -" in command[:40]:
            words = shlex.split(command)
            if len(words) == 3 and words[0].endswith(("sh", "sh.exe", "shell.exe")):
                return words
    return command


class CodexExec:
    """The output of `codex exec --json`. It has no prompts, and no sign of where a reply ends."""

    def __init__(self) -> None:
        self.run = Run("codex-exec")
        self._open: Turn | None = None
        self._started: dict[Any, Call] = {}

    @staticmethod
    def recognises(line: dict[str, Any]) -> bool:
        return line.get("type") in _EVENTS

    def feed(self, line: dict[str, Any]) -> None:
        event = line.get("type")
        if event == "thread.started":
            self.run.name = self.run.name or str(line.get("thread_id") or "")
        elif event == "turn.started":
            self._open, self._started = None, {}
        elif event == "turn.failed" and len(self.run.warnings) < 5:
            self.run.warnings.append(
                f"a turn ended with: {str(line['error'].get('message'))[:200]}"
            )
        elif event in ("item.started", "item.completed"):
            self._item(line["item"], is_over=event == "item.completed")

    def _item(self, item: dict[str, Any], *, is_over: bool) -> None:
        kind = kind_of(item)
        if kind == "agentmessage" and is_over:
            self._open = self.run.begin(text_of(item.get("text")))
        elif call := self._started.pop(item.get("id"), None):
            conclude(call, item)
            self._open = None
        elif kind not in _NO_CALL:
            self._open = self._open or self.run.begin()
            self._open.calls.append(call := call_of(item))
            if is_over:
                self._open = None
            else:
                self._started[item.get("id")] = call
