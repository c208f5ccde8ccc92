"""Which account is at the other end of a connection within this machine."""

import grp
import os
import pwd
import socket
import struct
from contextlib import suppress
from pathlib import Path

from faceocc_stream.errors import FaceoccError

_ESTABLISHED = "01"
"""A socket in a later state may have no owner, and then reads as root's."""


def group_id(group: str | int | None) -> int:
    """Of a group given by name or number, or else this process's own."""
    if group is None:
        return os.getegid()
    try:
        return int(group) if str(group).isdecimal() else grp.getgrnam(str(group)).gr_gid
    except (KeyError, ValueError):
        raise FaceoccError(f"events_group: this machine has no group {group!r}") from None


def group_name(group: int) -> str:
    with suppress(KeyError):
        return grp.getgrgid(group).gr_name
    return str(group)


def user_name(user: int) -> str:
    with suppress(KeyError):
        return pwd.getpwuid(user).pw_name
    return str(user)


def belongs(user: int, group: int) -> bool:
    """By the system's list of users, and not by what one process of theirs has."""
    with suppress(KeyError):
        entry = pwd.getpwuid(user)
        return group in os.getgrouplist(entry.pw_name, entry.pw_gid)
    return False


def user_of(connection: socket.socket) -> int | None:
    """The id of the user who made the other end. None if that is not open on this machine."""
    if connection.family == socket.AF_UNIX:
        layout = struct.Struct("iII")
        return int(layout.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size))[1])
    ends = connection.getpeername(), connection.getsockname()
    theirs, ours = (_spellings(connection.family, *end[:2]) for end in ends)
    for table in ("tcp", "tcp6") * 2:  # a table that changes while it is read can skip a line
        with suppress(FileNotFoundError), Path("/proc/net", table).open() as lines:
            for fields in map(str.split, lines):
                if fields[1] in theirs and fields[2] in ours and fields[3] == _ESTABLISHED:
                    return int(fields[7])
    return None


def _spellings(family: int, host: str, port: int) -> set[str]:
    """An address as the kernel's tables show it. Either end of an IPv4 connection may be an IPv6 socket."""
    mapped = bytes(10) + b"\xff\xff"
    short = socket.inet_pton(family, host).removeprefix(mapped)
    forms = (short, mapped + short) if len(short) == 4 else (short,)
    return {"".join(f"{word:08X}" for word in memoryview(form).cast("I")) + f":{port:04X}" for form in forms}
