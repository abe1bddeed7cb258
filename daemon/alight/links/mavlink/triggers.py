"""The two triggers that come over MAVLink: a command to component 191, and an RC switch."""

import math

from ...records import Answer, Request
from .wire import Message, mavlink

COMPONENT = mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
LAND = mavlink.MAV_CMD_USER_1  # with param1 0 it cancels
CANCEL = mavlink.MAV_CMD_USER_2  # QGroundControl will not send a command while the same one is in progress
COMMANDS = "COMMAND_LONG", "COMMAND_INT", "COMMAND_CANCEL"
SWITCH_ON = 1700  # microseconds
SWITCH_OFF = 1300
SWITCH_SECONDS = 0.15  # that it must stay on, so that one bad RC frame lands nothing
RETRY_SECONDS = 15.0
RESULTS = {
    "started": mavlink.MAV_RESULT_IN_PROGRESS,
    "done": mavlink.MAV_RESULT_ACCEPTED,
    "busy": mavlink.MAV_RESULT_TEMPORARILY_REJECTED,
    "refused": mavlink.MAV_RESULT_DENIED,
}
CANCELLED = 6  # MAV_RESULT_CANCELLED, which ArduPilot's dialect lacks


def acknowledge(command: Message, result: int) -> Message:
    return mavlink.MAVLink_command_ack_message(
        command.command, result, 255, 0, command.get_srcSystem(), command.get_srcComponent()
    )


def is_for_us(command: Message, system: int) -> bool:
    """Payloads use the same two commands, so one that is sent to all must look exactly like ours."""
    if command.target_system not in (0, system) or command.target_component not in (0, COMPONENT):
        return False
    if command.get_type() == "COMMAND_CANCEL":
        return bool(command.command == LAND)
    if command.target_component == COMPONENT:
        return True
    unused = command.param2, command.param3, command.param4
    is_plain = command.param1 in (0, 1) and all(value == 0 or math.isnan(value) for value in unused)
    return command.command in (LAND, CANCEL) and is_plain


class CommandTrigger:
    """The landing is acknowledged as a long-running command."""

    def __init__(self) -> None:
        self._running: Message | None = None
        self._first_sent = -math.inf
        self._result = mavlink.MAV_RESULT_IN_PROGRESS

    def read(self, command: Message, now: float) -> Request | Message:
        """The request that a command makes, or else the acknowledgement that settles it."""
        if command.command == CANCEL or command.get_type() == "COMMAND_CANCEL":
            return "cancel"
        if command.command != LAND:
            return acknowledge(command, mavlink.MAV_RESULT_UNSUPPORTED)
        if command.param1 not in (0, 1):
            return acknowledge(command, mavlink.MAV_RESULT_DENIED)
        if not command.param1:
            return "cancel"
        # A retry means that our answer was lost. It must not take back an aircraft that the pilot has since taken.
        if getattr(command, "confirmation", 0) and now - self._first_sent < RETRY_SECONDS:
            return acknowledge(command, self._result)
        self._first_sent = now
        return "land"

    def answer(self, command: Message, answer: Answer) -> list[Message]:
        if command.get_type() == "COMMAND_CANCEL":  # which the landing's own last acknowledgement answers
            return []
        if answer.result == "started":
            self._running = command
        if command.command == LAND and command.param1:
            self._result = RESULTS[answer.result]
        return [acknowledge(command, RESULTS[answer.result])]

    def progress(self) -> list[Message]:
        return [acknowledge(self._running, mavlink.MAV_RESULT_IN_PROGRESS)] if self._running else []

    def finish(self, landed: bool) -> list[Message]:
        running = self._running
        self._running = None
        if running is None:
            return []
        self._result = mavlink.MAV_RESULT_ACCEPTED if landed else CANCELLED
        return [acknowledge(running, self._result)]


class SwitchTrigger:
    """On lands and off cancels. It must be seen off in flight first, with a working receiver."""

    def __init__(self) -> None:
        self._state = "unknown"
        self._on_since: float | None = None

    def read(self, value: int | None, flying: bool, now: float) -> Request | None:
        if value is None or not flying:
            self._state = "on" if flying and self._state == "on" else "unknown"
        elif value < SWITCH_OFF:
            was_on = self._state == "on"
            self._state = "off"
            self._on_since = None
            return "cancel" if was_on else None
        elif value <= SWITCH_ON:
            self._on_since = None
        elif self._state == "off":
            self._on_since = now if self._on_since is None else self._on_since
            if now - self._on_since >= SWITCH_SECONDS:
                self._state = "on"
                return "land"
        return None
