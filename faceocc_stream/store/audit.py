"""The audit log: every change to the gallery, by `person_id` and never by name."""

import os
import sqlite3
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeAlias

Action: TypeAlias = Literal["enrolled", "photo_added", "photo_removed", "renamed", "forgotten", "restored", "dropped"]
"""`restored` and `dropped` are what a restore does to those in the backup and to those not in it."""


@dataclass(frozen=True)
class AuditEntry:
    time: str
    action: Action
    person_id: str
    actor: str


def record(connection: sqlite3.Connection, action: Action, person_id: str, actor: str, time: str = "") -> None:
    """Add a line, which also moves the gallery's revision on."""
    values = time or now(), action, person_id, actor
    connection.execute("INSERT INTO audit (time, action, person_id, actor) VALUES (?, ?, ?, ?)", values)


def entries(connection: sqlite3.Connection) -> list[AuditEntry]:
    rows = connection.execute("SELECT time, action, person_id, actor FROM audit ORDER BY time, revision")
    return [AuditEntry(*row) for row in rows]


def forgotten(connection: sqlite3.Connection) -> list[str]:
    """The ids of those forgotten, the latest last."""
    rows = connection.execute("SELECT person_id FROM audit WHERE action = 'forgotten' ORDER BY revision")
    return [person_id for (person_id,) in rows]


def mentions(connection: sqlite3.Connection, person_id: str) -> bool:
    return bool(connection.execute("SELECT 1 FROM audit WHERE person_id = ?", (person_id,)).fetchone())


def this_user() -> str:
    return f"uid {os.getuid()}"


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
