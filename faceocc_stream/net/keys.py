"""CURVE keys, in ZeroMQ's certificate files."""

import os
import re
from pathlib import Path

import zmq
import zmq.auth
from zmq.utils import z85

from faceocc_stream.errors import FaceoccError


def make_keys(folder: Path, name: str) -> tuple[Path, Path]:
    """Write NAME.key, which is public, and NAME.key_secret, for its owner only."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise FaceoccError("a key's name may hold letters, digits, dots and dashes only")
    public, secret = folder / f"{name}.key", folder / f"{name}.key_secret"
    for path in (public, secret):
        if path.exists():
            raise FaceoccError(f"{path} exists, and whoever uses it would be locked out: choose another name")
    folder.mkdir(parents=True, exist_ok=True)
    os.close(os.open(secret, os.O_CREAT | os.O_EXCL, 0o600))
    zmq.auth.create_certificates(folder, name)
    return public, secret


def public_key(path: Path) -> bytes:
    return _load(path)[0]


def key_pair(path: Path) -> tuple[bytes, bytes]:
    """The public and the secret key."""
    public, secret = _load(path)
    if not secret:
        raise FaceoccError(f"{path} holds no secret key: name the .key_secret file")
    return public, secret


def _load(path: Path) -> tuple[bytes, bytes | None]:
    if not path.is_file():
        raise FaceoccError(f"{path}: no such key file")
    if not os.access(path, os.R_OK):
        raise FaceoccError(f"user {os.getuid()} may not read {path}: give the file to them, or run `keygen` as them")
    try:
        public, secret = zmq.auth.load_certificate(path)
        if all(len(z85.decode(key)) == 32 for key in (public, secret) if key is not None):
            return public, secret
    except (ValueError, KeyError, IndexError):
        pass
    raise FaceoccError(f"{path} is not a key from `faceocc keygen`")
