"""pymavlink's ArduPilot dialect, with the one message that alight needs and it lacks."""

import struct
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

__all__ = ["CommandCancel", "mavlink"]


class CommandCancel(mavlink.MAVLink_message):  # type: ignore[misc]
    """MAVLink's own way to stop a long-running command, laid out as pymavlink's generator would."""

    id = 80
    msgname = "COMMAND_CANCEL"
    fieldnames = ("target_system", "target_component", "command")
    fieldtypes = ("uint8_t", "uint8_t", "uint16_t")
    orders = (1, 2, 0)
    lengths = (1, 1, 1)
    crc_extra = 14
    unpacker = struct.Struct("<HBB")

    def __init__(self, target_system: int, target_component: int, command: int) -> None:
        super().__init__(self.id, self.msgname)
        self._fieldnames = self.fieldnames
        self.target_system = target_system
        self.target_component = target_component
        self.command = command

    def pack(self, mav: Any, force_mavlink1: bool = False) -> bytes:
        payload = self.unpacker.pack(self.command, self.target_system, self.target_component)
        return bytes(self._pack(mav, self.crc_extra, payload, force_mavlink1=force_mavlink1))


mavlink.mavlink_map.setdefault(CommandCancel.id, CommandCancel)
