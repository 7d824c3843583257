"""Turns a tool's name and arguments into a `Call`, and its result into an outcome."""

import json
import re
import shlex
from functools import lru_cache
from typing import Any

from gallery.supervisor import noise, shell
from gallery.supervisor.turns import Call, Kind

_NAMES: dict[Kind, str] = {
    "run": "bash powershell shell shell_command exec_command local_shell container.exec terminal "
    "execute_bash bash_command run run_shell_command run_command run_ipython execute_ipython_cell",
    "edit": "edit multiedit write notebookedit apply_patch edit_file write_file replace create insert "
    "append str_replace_editor str_replace_based_edit_tool file_editor",
    "other": "todowrite todoread taskcreate taskupdate tasklist taskget update_plan task_tracker "
    "task_tracking think finish submit mark_task_complete exitplanmode exit_plan_mode enterplanmode "
    "askuserquestion request_user_input",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_COMMANDS = ("command", "cmd", "keystrokes", "code")
_SOUNDS_LIKE_A_SHELL = re.compile(
    r"(?:^|_)(?:exec(?:ute)?|shell|bash|terminal|cmd|script|repl)(?:$|_)"
)
_NEEDS_NO_COMMAND = {"restart", "reset", "is_input", "kind", "duration", *_COMMANDS}
_TARGETS = ("file_path", "path", "notebook_path", "url", "query")

_EXIT_CODE = re.compile(
    r"(?:^Exit [cC]ode:? |^Process exited with code |<returncode>|\"returncode\": |\"exit_code\": ?"
    r"|^\[(?:The c|C)ommand (?:completed|finished|failed) with exit code )(-?\d{1,10})",
    re.M,
)
_CRASH = re.compile(
    r"^(?:Traceback \(most recent call last\)|[\w.]{1,80}(?:Error|Exception): |FAILED |FAIL\b|fatal: "
    r"|error(?:\[\w+\])?: |npm (?:ERR!|error) |g?make(?:\[\d+\])?: \*\*\*|=+ \d+ errors? in )",
    re.M,
)
_COMPLAINT = re.compile(
    r"^[\w./-]{1,80}: .{0,200}(?:command not found|No such file or directory|Permission denied)",
    re.M,
)
_TOOL_ERROR = re.compile(
    r"\s*(?:ERROR:|Error:|<tool_use_error>|Your proposed edit has introduced|No replacement was"
    r"|Invalid `|Parameter `|The path .* does not exist|File already exists|(?:File|Directory) .* not found"
    r"|No file open|Your edit was not applied|apply_patch verification failed"
    r"|The command .* was cancelled because|EXECUTION TIMED OUT)"
)
_DECLINED = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:The user doesn.t want to|\[Request interrupted|\[Tool call "
    r"|User (?:rejected|denied|cancelled)|Interrupted by user|Claude requested permissions"
    r"|Permission (?:to use|for this) |Tool permission request failed|Sibling tool call errored"
    r"|Cancelled: parallel tool call|PreToolUse:|Hook .{0,80} denied|.{0,60}blocked by (?:a )?hook"
    r"|.{0,300}(?:requires? (?:manual |explicit )?approval|was blocked\. For security)"
    r"|(?:exec command |patch )?(?:rejected|aborted) by user|.{0,400}Rejected\(|aborted$)"
)


def text_of(content: Any) -> str:
    """A message's content, be it a string or a list of blocks."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    return text_of(content.get("text")) if isinstance(content, dict) else ""


def arguments_of(given: Any) -> dict[str, Any]:
    """Arguments given as an object, as JSON inside a string, or as raw text."""
    if isinstance(given, str):
        try:
            parsed = json.loads(given)
        except ValueError:
            parsed = None
        return parsed if isinstance(parsed, dict) else {"input": given}
    return given if isinstance(given, dict) else {}


def shell_call(command: str) -> Call:
    key, files = shell.understand(command)
    return Call("run" if key else "look", key, files)  # an empty command waits for more output


def unread(name: str) -> Call:
    return Call("look", name[: shell.LONGEST], is_unread=True)


@lru_cache(1024)
def _kind_of(tool: str) -> Kind:
    name = tool.lower()
    is_a_shell = _SOUNDS_LIKE_A_SHELL.search(name) and not re.search("output|kill|sql|query", name)
    return _KINDS.get(name, "run" if is_a_shell else "look")


def make_call(tool: str, arguments: dict[str, Any]) -> Call:
    """A tool that is not known here, such as an MCP server's, is a look unless it is named as a shell."""
    kind = _kind_of(tool)
    if kind == "run":
        command = _first(arguments, _COMMANDS)
        if not command and not arguments.keys() & _NEEDS_NO_COMMAND:
            return unread(tool)
        if isinstance(command, list):
            wrapped = len(command) == 3 and command[1] in ("-c", "-lc", "-Command")
            command = command[2] if wrapped else shlex.join(command)
        return shell_call(str(command))
    target = str(_first(arguments, _TARGETS))
    if kind != "edit" or arguments.get("command") == "view":
        target = f"{arguments.get('pattern', '')} {target}".strip()
        command = f"{tool} {target}"[: shell.LONGEST].strip()
        return Call("look" if kind == "edit" else kind, command, mark=hash(repr(arguments)))
    patch = str(_first(arguments, ("input", "patch")))
    files = (shell.tidy_path(target),) if target else shell.patched_files(patch)
    return Call("edit", " ".join(("edit", *files[:3])), files)


def _first(arguments: dict[str, Any], names: tuple[str, ...]) -> Any:
    for name in names:
        if value := arguments.get(name):
            return value
    return ""


def settle(call: Call, output: str, failed: bool) -> None:
    """Record a result whose format says whether it failed."""
    if failed:
        call.outcome = "failed"
    elif call.kind == "run" and _hides_failure(call, output):
        call.outcome = "masked"
    else:
        call.outcome, call.error = "ok", ""
        if call.mark:
            call.mark = hash((call.mark, len(output), output[:2000], output[-2000:]))
        return
    call.error = noise.gist(output, from_top=call.kind != "run")


def settle_by_text(call: Call, output: str) -> None:
    """Record a result that has no flag: an exit code in its text decides, or else what it says."""
    text = noise.ends(output)
    if call.kind != "run":
        failed = bool(_TOOL_ERROR.match(text))
    elif code := _EXIT_CODE.search(text):
        if code[1] == "-1":  # it is still running
            return
        failed = int(code[1]) != 0
    elif shell.is_viewer(call.command):
        failed = bool(_COMPLAINT.match(text))
    else:
        failed = bool(_TOOL_ERROR.match(text) or _COMPLAINT.search(text)) or _reports_failure(text)
        failed = failed or "Traceback (most recent call last)" in output
    if failed and is_declined(output):
        call.outcome = "declined"
    else:
        settle(call, output, failed)


def is_declined(output: str) -> bool:
    """Whether an error says that the user, or the user's settings, stopped the call."""
    return bool(_DECLINED.match(output[:500]))


def _reports_failure(text: str) -> bool:
    return bool(noise.failing_tests(text[-300:]) or _CRASH.search(text))


def _hides_failure(call: Call, output: str) -> bool:
    """`pytest | tail` exits with 0 whatever the tests did."""
    tail = output[-400:]
    if not ("ail" in tail or "rror" in tail or "FAIL" in tail) or shell.is_viewer(call.command):
        return False
    return _reports_failure(noise.without_escapes(tail))
