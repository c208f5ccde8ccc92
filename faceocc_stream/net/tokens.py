"""The two tokens, each in a file of the data folder that only its owner can read.

They are read anew for every check, so rotating one takes effect at once.
"""

import os
import secrets
import tempfile
from pathlib import Path
from typing import Literal, TypeAlias

Role: TypeAlias = Literal["admin", "read"]
"""`admin` may change things. `read` may replay events and look at the console."""
ROLES: tuple[Role, ...] = ("admin", "read")


def token_path(data: Path, role: Role) -> Path:
    return data / f"{role}.token"


def read_token(data: Path, role: Role) -> str:
    """The token in force, made now if there is none."""
    return _stored(data, role) or rotate_token(data, role)


def rotate_token(data: Path, role: Role) -> str:
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    token = secrets.token_hex(24)
    with tempfile.NamedTemporaryFile("w", dir=data, prefix=".token-", delete=False) as file:  # mode 0600
        file.write(f"{token}\n")
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(token_path(data, role))
    return token


def role_of(data: Path, offered: str) -> Role | None:
    """What the bearer of `offered` may do, if anything."""
    for role in ROLES:
        if (token := _stored(data, role)) and secrets.compare_digest(token.encode(), offered.encode(errors="replace")):
            return role
    return None


def _stored(data: Path, role: Role) -> str:
    try:
        return token_path(data, role).read_text("utf-8-sig").strip()
    except FileNotFoundError:
        return ""
