"""The configuration: one TOML file, overridden by `FACEOCC_*` variables and then by flags."""

import difflib
import json
import os
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import platformdirs
from pydantic import AfterValidator, BaseModel, Field, PlainValidator, SecretStr, ValidationError, model_validator
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsError

from faceocc_stream.errors import FaceoccError
from faceocc_stream.net.addresses import CameraUrl, Endpoints, HostPort
from faceocc_stream.settings.options import Options, Recognition, Zones

MAX_CAMERAS = 4096
MAX_FILE_BYTES = 4 << 20


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text, in quotes")
    return value


def _camera_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= 100 or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise ValueError("a camera's name has 1 to 100 characters, none of them a control character")
    return name


def _origin(text: str) -> str:
    url = CameraUrl.parse(text)
    if url.scheme != "https" or url.path.strip("/") or url.username:
        raise ValueError("must be the proxy's public address, such as https://faces.example.org")
    return str(url).lower().removesuffix(":443")


Seconds = Annotated[float, Field(ge=0, le=30 * 86400)]
Address = Annotated[HostPort, PlainValidator(lambda value: HostPort.parse(_text(value)))]


class Camera(Options):
    url: Annotated[CameraUrl, PlainValidator(lambda value: CameraUrl.parse(_text(value)))]
    username: str | None = None
    password: SecretStr | None = None
    password_file: Path | None = None
    password_credential: str | None = Field(None, pattern=r"^[^/]+$")
    """The name of a systemd credential."""
    zones: Zones = Zones()
    cooldown_s: Seconds | None = None
    loop: bool = False
    """Play a file again when it ends."""
    ffmpeg: dict[str, str | int] = Field(default_factory=dict)
    """Options for FFmpeg's demuxer, such as `video_size` for a V4L2 device."""
    machines: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$")], ...] = ()
    """Under Ray: the values of the node label `faceocc` that mark machines able to reach this camera."""
    cpus: float = Field(0.2, ge=0.001, le=1)
    """Under Ray: the share of a core that the camera reserves."""

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        if sum(map(bool, (self.url.password, self.password, self.password_file, self.password_credential))) > 1:
            raise ValueError("give the password once: in url, password, password_file or password_credential")
        if (self.password or self.password_file or self.password_credential) and not (
            self.username or self.url.username
        ):
            raise ValueError("there is a password but no username")
        return self

    def located(self) -> CameraUrl:
        """The URL with its user name and password, wherever those are kept."""
        password = self.password.get_secret_value() if self.password else self.url.password
        path = self.password_file
        if self.password_credential:
            if not (folder := os.environ.get("CREDENTIALS_DIRECTORY")):
                raise FaceoccError(f"no systemd credential {self.password_credential}: the unit needs LoadCredential=")
            path = Path(folder, self.password_credential)
        if path:
            password = _read_text(path).rstrip("\r\n")
        try:
            return self.url.with_login(self.username or self.url.username, password)
        except ValueError as error:
            raise FaceoccError(f"{self.url}: {error}") from None


class Retention(Options):
    max_days: float = Field(30, gt=0, le=36500)
    max_mb: float = Field(500, gt=0, le=1e7)


class Curve(Options):
    secret_key: Path
    """The daemon's `.key_secret` file, from `faceocc keygen`."""
    subscribers: Path
    """A folder of the `.key` files of those who may subscribe."""


class Tls(Options):
    certificate: Path | None = None
    key: Path | None = None
    proxy: Annotated[str, AfterValidator(_origin)] | None = None
    """The public origin of a proxy that provides TLS in front of the daemon."""

    @model_validator(mode="after")
    def _both_files(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("give both certificate and key")
        return self


class Console(Options):
    snapshot_days: float = Field(0, ge=0, le=365)
    """How long to keep a picture of each track. At 0, none is kept."""
    hosts: tuple[str, ...] = ()
    """Further host names by which browsers may reach the console."""


class Config(Options):
    data: Path = Field(default_factory=lambda: platformdirs.user_data_path("faceocc"))
    events: Annotated[str, AfterValidator(lambda text: Endpoints.parse(text).events)] = "tcp://127.0.0.1:5556"
    events_group: str | int | None = None
    """The group whose members may subscribe without keys. Unset, it is the daemon's own."""
    http: Annotated[Address, NoDecode] = HostPort("127.0.0.1", 8750)
    metrics: Annotated[Address | None, NoDecode] = None
    """A second address, which serves `/metrics` and `/healthz` and nothing else."""
    ray: str | None = None
    recognisers: int | None = Field(None, ge=1, le=256)
    """On each machine. Unset, there is one for every eight cameras."""
    cooldown_s: Seconds = 0
    log_format: Literal["text", "json"] = "text"
    cameras: dict[Annotated[str, AfterValidator(_camera_name)], Camera] = Field(default_factory=dict)
    recognition: Recognition = Recognition()
    journal: Retention = Retention()
    curve: Curve | None = None
    tls: Tls = Tls()
    console: Console = Console()

    @model_validator(mode="before")
    @classmethod
    def _few_and_distinct(cls, value: Any) -> Any:
        if isinstance(cameras := value.get("cameras"), dict):
            if len(cameras) > MAX_CAMERAS:
                raise ValueError(f"{len(cameras)} cameras are over the limit of {MAX_CAMERAS}")
            for name, count in Counter(map(_camera_name, cameras)).most_common(1):
                if count > 1:
                    raise ValueError(f"two cameras are named {name}")
        return value

    @property
    def console_origin(self) -> str:
        """Where a browser finds the console."""
        host = next(iter(self.console.hosts), "localhost") if self.http.host in ("0.0.0.0", "::") else self.http.host
        return self.tls.proxy or f"http{'s' if self.tls.certificate else ''}://{HostPort(host, self.http.port)}"

    def check_exposure(self) -> None:
        """Refuse to listen beyond loopback in the clear."""
        if not Endpoints.parse(self.events).local and not self.curve:
            raise FaceoccError(
                f"events on {self.events} would reach beyond this machine: make keys with `faceocc keygen`, "
                "then set curve.secret_key and curve.subscribers"
            )
        if not self.http.loopback and not (self.tls.certificate or self.tls.proxy):
            raise FaceoccError(
                f"the console on {self.http} would reach beyond this machine: set tls.certificate and tls.key, or "
                "tls.proxy. For Prometheus alone, set metrics"
            )


class _Variables(Config, BaseSettings):  # type: ignore[misc]
    """Tells pydantic-settings which variables to look for."""


def load_config(path: Path | None = None, flags: Mapping[str, object] | None = None) -> Config:
    """Read the file at `path`, if any, then the environment, then `flags`, where None means not given."""
    try:
        variables = EnvSettingsSource(
            _Variables, env_prefix="FACEOCC_", env_nested_delimiter="__", env_ignore_empty=True
        )()
    except SettingsError as error:
        raise FaceoccError(f"FACEOCC_ variables: {error}") from None
    if models := os.environ.get("FACEOCC_MODELS"):
        variables = _merged({"recognition": {"models": models}}, variables)
    given = {key: value for key, value in (flags or {}).items() if value is not None}
    layers = [(_read_toml(path), path.absolute().parent)] if path else []
    settings: dict[str, Any] = {}
    for layer, folder in [*layers, (variables, Path.cwd()), (given, Path.cwd())]:
        settings = _merged(settings, _anchored(layer, Config, folder))
    try:
        return Config.model_validate(settings)
    except ValidationError as error:
        # Not `str(error)`, which quotes the input, passwords and all.
        problem = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        raise FaceoccError(f"{f'{path}: ' if path else ''}{_explained(problem)}") from None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FaceoccError(f"{path}: {str(error.strerror).lower()}") from None
    if len(content) > MAX_FILE_BYTES:
        raise FaceoccError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB")
    try:
        return content.decode(json.detect_encoding(content))  # UTF-8, 16 or 32, with or without a mark
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FaceoccError(f"{path}: line {line} is not Unicode text: save the file as UTF-8") from None


def _read_toml(path: Path) -> dict[str, Any]:
    text = _read_text(path)
    if not text.strip("\0 \t\r\n") and path.is_file():  # with the defaults, retention could delete events
        raise FaceoccError(f"{path} is empty, as a failed save leaves it: for the defaults, write a # in it")
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except ValueError as error:
        raise FaceoccError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise FaceoccError(f"{path} is nested too deeply") from None


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = dict(under)
    for key, value in over.items():
        both[key] = _merged(both[key], value) if isinstance(value, dict) and isinstance(both.get(key), dict) else value
    return both


def _within(kind: Any, key: object) -> Any:
    """The type of the setting `key` of a table of type `kind`, or None."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        inner = kind.model_fields[key].annotation if key in kind.model_fields else None
        return get_args(inner)[0] if type(None) in get_args(inner) else inner
    return Camera if Camera in get_args(kind) else None


def _anchored(value: Any, kind: Any, folder: Path) -> Any:
    """`value` with its relative paths taken from `folder`, and each bare camera URL as a table."""
    if kind is Camera and isinstance(value, str):
        value = {"url": value}
    if kind is Path and isinstance(value, str | Path) and "\0" not in str(value):
        return folder / os.path.expanduser(value)  # noqa: PTH111 (Path's raises for an unknown user)
    if kind is CameraUrl and isinstance(value, str):
        try:
            url = CameraUrl.parse(value)
        except ValueError:
            return value  # for validation to explain
        return value if url.scheme else str(_anchored(url.path, Path, folder))
    if kind is not None and isinstance(value, dict):
        return {key: _anchored(inner, _within(kind, key), folder) for key, inner in value.items()}
    return value


def _explained(problem: ErrorDetails) -> str:
    place = problem["loc"]
    dotted = ".".join(str(part) if str(part).isprintable() else repr(part) for part in place if part != "[key]")
    if problem["type"] == "extra_forbidden":
        table: Any = Config
        for key in place[:-1]:
            table = _within(table, key)
        key = str(place[-1]).lower()
        if key not in table.model_fields and key in Config.model_fields:
            return f"unknown setting {dotted}: {key} belongs at the top of the file, above every [table]"
        nearest = difflib.get_close_matches(key, table.model_fields, n=1, cutoff=0.5)
        hint = f"did you mean {nearest[0]}?" if nearest else f"the choices are {', '.join(table.model_fields)}"
        return f"unknown setting {dotted}: {hint}"
    if problem["type"] in ("dict_type", "model_type"):
        return f"{dotted} must be a table, as in [{dotted}{'.NAME' if dotted == 'cameras' else ''}]"
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{dotted}: {message[0].lower()}{message[1:]}" if dotted else message
