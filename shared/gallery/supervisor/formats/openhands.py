"""OpenHands: actions and observations are separate events, in 0.x and in the 1.x SDK."""

import re
from typing import Any

from gallery.supervisor.calls import arguments_of, make_call, settle, settle_by_text, text_of
from gallery.supervisor.turns import Call, Run

_BOOKKEEPING = (
    "null", "system", "recall", "change_agent_state", "condensation", "condensation_request", "start",
)  # fmt: skip
_SDK_EVENTS = ("SystemPromptEvent", "MessageEvent", "ActionEvent", "ObservationEvent")
_EDITOR_CELL = re.compile(r"print\(file_editor\(\*\*\{'command': '(\w+)', 'path': '([^']*)'")


def opened(record: dict[str, Any]) -> "tuple[OpenHands, list[Any]] | None":
    """A line of an evaluation's output. The oldest hold pairs of an action and an observation."""
    history = record.get("history")
    if history is None and {"history", "instance_id", "test_result"} <= record.keys():
        history = []  # the run crashed before its first event
    if not isinstance(history, list):
        return None
    events = [e for item in history for e in (item if isinstance(item, list) else [item])]
    known = any(isinstance(event, dict) and OpenHands.recognises(event) for event in events)
    if not known and (events or "instance_id" not in record):
        return None
    reader = OpenHands()
    reader.run.name = str(record.get("instance_id") or "")
    if record.get("error"):
        reader.run.warnings.append(f"the run ended with: {str(record['error'])[:200]}")
    return reader, events


class OpenHands:
    def __init__(self) -> None:
        self.run = Run("openhands")
        self._calls: dict[Any, Call] = {}
        self._last: Call | None = None
        self._running: Call | None = None
        self._response: Any = None
        self._room = 0
        self._unconfirmed = False

    @staticmethod
    def recognises(event: dict[str, Any]) -> bool:
        old = ("action" in event and "args" in event) or (
            "observation" in event and "content" in event
        )
        return old or event.get("kind") in _SDK_EVENTS

    def feed(self, event: dict[str, Any]) -> None:
        if "kind" in event:
            self._sdk_event(event)
        elif "action" in event:
            self._action(event)
        elif "observation" in event:
            self._observation(event)

    def _add(self, key: Any, call: Call, thought: str, response: Any, together: int) -> None:
        """Calls from one reply of the model share a turn."""
        if not (response and response == self._response and self._room > 0):
            self.run.begin(thought)
            self._response, self._room = response, together
        self.run.turns[-1].calls.append(call)
        self._room -= 1
        self._calls[key] = self._last = call

    def _action(self, event: dict[str, Any]) -> None:
        action, arguments = event["action"], event.get("args") or {}
        if event.get("source") == "user":
            if action == "message":
                self.run.hear(text_of(arguments.get("content")))
        elif action == "message":
            self.run.begin(text_of(arguments.get("content")))
            self._room = 0
        elif action not in _BOOKKEEPING and event.get("source") != "environment":
            if arguments.get("confirmation_state") == "rejected" and self._last:
                self._last.outcome = "declined"
            elif self._last and self._awaits_confirmation(arguments):
                self._calls[event.get("id")] = self._last
            else:
                self._new_call(event, action, arguments)
            self._unconfirmed = arguments.get("confirmation_state") == "awaiting_confirmation"

    def _awaits_confirmation(self, arguments: dict[str, Any]) -> bool:
        """An action that the user has confirmed is written a second time."""
        waiting = self._unconfirmed and self._last is not None and self._last.outcome == "pending"
        return waiting and arguments.get("confirmation_state") == "confirmed"

    def _new_call(self, event: dict[str, Any], action: str, arguments: dict[str, Any]) -> None:
        if editor := _EDITOR_CELL.match(str(arguments.get("code"))[:500]):
            call = make_call("file_editor", {"command": editor[1], "path": editor[2]})
        elif arguments.get("is_input") in (True, "true"):
            call = Call("look", "")
        else:
            call = make_call(action, arguments)
        metadata = event.get("tool_call_metadata") or {}
        response = (metadata.get("model_response") or {}).get("id") or bool(metadata)
        together = int(metadata.get("total_calls_in_response") or 1)
        self._add(event.get("id"), call, text_of(arguments.get("thought")), response, together)

    def _observation(self, event: dict[str, Any]) -> None:
        kind, content = event["observation"], text_of(event.get("content"))
        call = self._calls.get(event.get("cause"))
        if not call and kind == "error" and len(self.run.warnings) < 5:
            self.run.warnings.append(
                f"event {event.get('id')} is an error of no call: {content[:200]}"
            )
        if not call or kind in ("null", "agent_state_changed"):
            return
        extras = event.get("extras") or {}
        code = (extras.get("metadata") or {}).get("exit_code", extras.get("exit_code"))
        if kind == "user_rejected":
            call.outcome = "declined"
        else:
            self._settle(call, content, code, kind == "error" or extras.get("error") is True)

    def _settle(self, call: Call, content: str, code: int | None, flagged: bool) -> None:
        if code is not None and not call.command and self._running:
            call.outcome, call = "ok", self._running  # it waited for an earlier command
        if code == -1:
            self._running = call
        elif code is not None or flagged:
            self._running = None
            settle(call, content, flagged or code != 0)
        else:
            settle_by_text(call, content)

    def _sdk_event(self, event: dict[str, Any]) -> None:
        kind, key = event["kind"], event.get("tool_call_id")
        if kind == "MessageEvent":
            text = text_of(event["llm_message"].get("content"))
            if event.get("source") == "agent":
                self.run.begin(text)
                self._room = 0
            elif event.get("source") == "user":
                self.run.hear(text)
        elif kind == "ActionEvent":
            given = event.get("action") or (event.get("tool_call") or {}).get("arguments")
            call = make_call(event["tool_name"], arguments_of(given))
            self._add(key, call, text_of(event.get("thought")), event.get("llm_response_id"), 1000)
        elif key and key not in self._calls:
            self.run.stray_results += 1
        elif answered := self._calls.get(key):
            if kind == "UserRejectObservation":
                answered.outcome = "declined"
            elif kind == "AgentErrorEvent":
                settle(answered, text_of(event.get("error")), True)
            elif kind == "ObservationEvent":
                seen = event["observation"]
                content = text_of(seen.get("content") or seen.get("output"))
                self._settle(answered, content, seen.get("exit_code"), bool(seen.get("is_error")))
