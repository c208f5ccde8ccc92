"""Camera URLs, which hold passwords, and the addresses that the daemon listens on."""

import ipaddress
import os
import re
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote, urlsplit

Kind = Literal["rtsp", "http", "device", "file"]
_KINDS: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "http", "https": "http"}
_MAX_LOGIN = 127  # FFmpeg cuts a longer "user:password" short without a word
_HOST = re.compile(r"(?:[\w.-]+|\[[\w:.%]+\])(?::\d*)?")
_DEVICE = re.compile(r"/dev/(?:video\d+|v4l/[\w./:-]+)")
_MAY_HOLD_LOGIN = re.compile(r"\S*(?::\S*@|://|\?\S*=|(?i:pass(?:word|wd)?|pwd)=)\S*")
_HOST_THEN_PATH = re.compile(r"(?:^|@)(?:[\w.-]+:\d+|\d+(?:\.\d+){3}|\[[\w:]+\](?::\d+)?)/")


@dataclass(frozen=True)
class CameraUrl:
    """Where a camera is. Only `reveal` gives the password, or the path, which some makers put a password in."""

    scheme: str
    """Empty for a file or a device."""
    host: str
    path: str = field(repr=False)
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    understood: bool = field(default=True, repr=False, compare=False)
    """False for a path at which nothing is. That may be a mistyped URL, so it is never shown."""

    @classmethod
    def parse(cls, text: str) -> "CameraUrl":
        """Take a URL as people type it: the password may be percent-encoded or not. Errors never quote the URL."""
        text = text.strip()
        if not text or re.search(r"[\x00-\x1f\ud800-\udfff]", text):
            raise ValueError("the URL is empty, is not UTF-8 or holds a control character")
        scheme, marked, rest = text.partition("://")
        if not marked:
            if re.match(r"(?i)(rtsps?|https?):|[^/@:]+:.*@", text):
                raise ValueError("the URL must start with rtsp://, rtsps://, http:// or https://")
            return cls._local(text)
        scheme = scheme.lower()
        if scheme == "file":
            return cls._local(unquote(rest))
        if scheme not in _KINDS:
            raise ValueError("the URL must be rtsp, rtsps, http or https, or the path of a file or a V4L2 device")
        login, _, rest = rest.rpartition("@")
        if _HOST_THEN_PATH.search(login) or "/" in login.partition(":")[0]:
            raise ValueError("cannot tell where the password ends: write / in it as %2F, and @ after the host as %40")
        host = re.split(r"[/?#]", rest, maxsplit=1)[0]
        try:
            parts = urlsplit(f"//{host}")
            valid = bool(parts.hostname) and parts.port != 0 and _HOST.fullmatch(host) is not None
        except ValueError:
            valid = False
        if not valid:
            raise ValueError("the URL's host or port is not valid")
        username, _, password = login.partition(":")
        return cls(scheme, host, rest[len(host) :]).with_login(_decoded(username), _decoded(password))

    @classmethod
    def _local(cls, path: str) -> "CameraUrl":
        return cls("", "", path, understood=os.path.lexists(path) or _DEVICE.fullmatch(path) is not None)

    def with_login(self, username: str, password: str) -> "CameraUrl":
        changed = replace(self, username=username, password=password)
        if len(changed._login) > _MAX_LOGIN:
            raise ValueError(f"user name and password are over {_MAX_LOGIN} characters once percent-encoded")
        return changed

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.scheme) or ("device" if self.path.startswith(("/dev/video", "/dev/v4l/")) else "file")

    def reveal(self) -> str:
        """The whole URL, encoded exactly once, for FFmpeg alone."""
        if not self.scheme:
            return self.path
        return f"{self.scheme}://{self._login}{'@' if self._login else ''}{self.host}{self.path}"

    def secrets(self) -> set[str]:
        """Every spelling of the password that a message could hold."""
        in_path = re.findall(r"(?i)(?:pass(?:word|wd)?|pwd|pw|token)=([^&]+)", self.path)
        spellings = {self.password, quote(self.password, safe=""), repr(self.password)[1:-1], *in_path}
        return spellings - {""}

    def __str__(self) -> str:
        if self.scheme:
            return f"{self.scheme}://{self.host}"
        return self.path if self.understood else "its source, which is not shown in case it holds a password"

    @property
    def _login(self) -> str:
        return quote(self.username, safe="") + (f":{quote(self.password, safe='')}" if self.password else "")


def without_logins(text: str) -> str:
    """For an error that quotes what was typed: each word that may be a camera's URL is replaced."""
    return _MAY_HOLD_LOGIN.sub("***", text)


def _decoded(typed: str) -> str:
    """Text is taken as percent-encoded only if an encoder could have written it."""
    if re.search(r"%(?![0-9A-Fa-f]{2})|[/?#@ ]", typed):
        return typed
    try:
        return unquote(typed, errors="strict")
    except UnicodeDecodeError:
        return typed


class HostPort(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "HostPort":
        match = re.fullmatch(r"(?:\[([\w:.%]+)\]|([\w.-]+|\*)):(\d{1,5})", text.strip())
        if not match or not 0 < int(match[3]) < 65536:
            raise ValueError("must be HOST:PORT, such as 127.0.0.1:8750")
        host = match[1] or match[2]
        return cls("0.0.0.0" if host == "*" else host, int(match[3]))

    @property
    def loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Endpoints(NamedTuple):
    """The two ZeroMQ endpoints of a daemon."""

    events: str
    replay: str
    local: bool
    """Whether only this machine can reach them."""

    @classmethod
    def parse(cls, events: str) -> "Endpoints":
        if re.fullmatch(r"ipc://.+", events):
            return cls(events, f"{events}.replay", local=True)
        try:
            host, port = address = HostPort.parse(events.removeprefix("tcp://"))
            host = "127.0.0.1" if host == "localhost" else host  # ZeroMQ binds to no host name
            replay = HostPort.parse(str(HostPort(host, port + 1)))
        except ValueError:
            raise ValueError("must be tcp://HOST:PORT or ipc://PATH, such as tcp://127.0.0.1:5556") from None
        return cls(f"tcp://{HostPort(host, port)}", f"tcp://{replay}", address.loopback)
