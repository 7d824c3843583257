"""Claude Code: a line for each content block, and results in lines with the user's role."""

import re
from typing import Any

from gallery.supervisor.calls import is_declined, make_call, settle, text_of, unread
from gallery.supervisor.turns import Call, Run, Turn

_MARKS = {"summary": "leafUuid", "file-history-snapshot": "snapshot"}
_INJECTED = re.compile(
    r"<((?:command|local-command|bash|task|user-prompt|system|teammate)-[\w-]+|ide_\w+)[ >]"
    r".*?(?:</\1>|\Z)|\[Request interrupted by user[^\]]*\]|\ACaveat: The messages below.*",
    re.S,
)
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use")
_NOT_TYPED = ("isMeta", "isCompactSummary", "isSidechain", "parent_tool_use_id")


class ClaudeCode:
    def __init__(self) -> None:
        self.run = Run("claude-code")
        self._turns: dict[str, Turn] = {}
        self._calls: dict[str, Call] = {}

    @staticmethod
    def recognises(line: dict[str, Any]) -> bool:
        kind = line.get("type")
        if kind in ("user", "assistant") and isinstance(line.get("message"), dict):
            return "content" in line["message"]
        return isinstance(kind, str) and _MARKS.get(kind, "sessionId") in line

    def feed(self, line: dict[str, Any]) -> None:
        kind = line.get("type")
        if kind == "assistant":
            self._assistant(line["message"])
        elif kind == "user":
            self._user(line)
        elif kind == "attachment" and line["attachment"].get("commandMode") == "prompt":
            self._hear(line, line["attachment"].get("prompt"))  # typed while the agent worked

    def _assistant(self, message: dict[str, Any]) -> None:
        content, key = message["content"], message.get("id")
        turn = self._turns.get(key) if key else None
        if turn is None:
            turn = self._turns[key or ""] = self.run.begin()
        if isinstance(content, str):
            turn.say(content)
            return
        for block in content:
            kind = block.get("type")
            if kind in _CALLS and block["id"] not in self._calls:
                call = make_call(block["name"], block.get("input") or {})
                self._calls[block["id"]] = call
                turn.calls.append(call)
            elif kind == "text":
                turn.say(block["text"])
            elif answered := self._calls.get(block.get("tool_use_id")):  # run by the provider
                settle(answered, text_of(block.get("content")), bool(block.get("is_error")))
            elif kind not in _CALLS and "input" in block:
                turn.calls.append(unread(str(block.get("name") or kind)))

    def _user(self, line: dict[str, Any]) -> None:
        content = line["message"]["content"]
        if isinstance(content, str):
            self._hear(line, content)
            return
        typed = []
        for block in content:
            if isinstance(block, str) or block.get("type") != "tool_result":
                typed.append(block)
            elif call := self._calls.get(block["tool_use_id"]):
                output, flagged = text_of(block.get("content")), bool(block.get("is_error"))
                if flagged and is_declined(output):
                    call.outcome = "declined"
                    typed.append(output.partition("the user said:")[2])
                else:
                    settle(call, _bare(output) if flagged else output, flagged)
            else:
                self.run.stray_results += 1
        if typed:
            self._hear(line, typed)

    def _hear(self, line: dict[str, Any], content: Any) -> None:
        if not any(map(line.get, _NOT_TYPED)):
            self.run.hear(_INJECTED.sub("", text_of(content)))


def _bare(output: str) -> str:
    return output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
