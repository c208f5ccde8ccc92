import re
from pathlib import Path

import pytest

from faceocc_stream.errors import FaceoccError
from faceocc_stream.settings.config import MAX_CAMERAS, MAX_FILE_BYTES, Config, load_config
from harness.needs import ROOT

EXAMPLE = ROOT / "configs/faceocc.toml"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **flags):
        (tmp_path / "faceocc.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "faceocc.toml", flags)

    return load


def test_everything_is_on_loopback_by_default():
    config = Config()
    assert (config.events, str(config.http), config.metrics) == ("tcp://127.0.0.1:5556", "127.0.0.1:8750", None)


def test_the_example_loads_with_every_line_switched_on_and_names_every_setting(load):
    config = load(re.sub(r"(?m)^#(?=\S)", "", EXAMPLE.read_text()))
    assert config.model_fields_set == set(Config.model_fields)
    assert (config.events, config.http, config.journal) == (Config().events, Config().http, Config().journal)
    assert config.cameras["front-door"].zones.ignore == (((0.6, 0), (0.8, 0), (0.8, 0.3)),)


def test_variables_override_the_file_and_flags_override_both(load, monkeypatch):
    monkeypatch.setenv("FACEOCC_COOLDOWN_S", "2")
    monkeypatch.setenv("FACEOCC_HTTP", "127.0.0.1:2")
    monkeypatch.setenv("FACEOCC_METRICS", "0.0.0.0:9750")
    monkeypatch.setenv("FACEOCC_JOURNAL__MAX_MB", "2")
    monkeypatch.setenv("FACEOCC_MODELS", "/models")
    monkeypatch.setenv("FACEOCC_CAMERAS__DOOR__PASSWORD", "0123")
    text = 'cooldown_s = 1\nhttp = "127.0.0.1:1"\n[journal]\nmax_mb = 1\nmax_days = 1\n'
    text += '[cameras.door]\nurl = "a.mp4"\nloop = true'
    config = load(text, http="127.0.0.1:3", events=None, cameras={"door": "rtsp://u@door/live"})
    assert (config.cooldown_s, config.http.port, config.journal.max_mb, config.journal.max_days) == (2, 3, 2, 1)
    assert config.metrics == ("0.0.0.0", 9750)
    assert config.recognition.models == Path("/models")
    assert (config.cameras["door"].located().reveal(), config.cameras["door"].loop) == ("rtsp://u:0123@door/live", True)


def test_relative_paths_start_from_the_file(load, tmp_path):
    config = load('data = "here"\ncameras.a = "a.mp4"\ncurve = {secret_key = "k", subscribers = "~/s"}')
    assert (config.data, config.cameras["a"].url.path) == (tmp_path / "here", str(tmp_path / "a.mp4"))
    assert config.curve.subscribers == Path.home() / "s"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_files_from_windows_editors_load(load, tmp_path, encoding):
    (tmp_path / "pass.txt").write_bytes("pä ss/@\r\n".encode(encoding))
    text = '# Kameras\r\n[cameras."Tu\u0308r"]\r\nurl = "rtsp://admin@door/live"\r\npassword_file = "pass.txt"\r\n'
    assert load(text, encoding).cameras["Tür"].located().reveal() == "rtsp://admin:p%C3%A4%20ss%2F%40@door/live"


def test_a_legacy_code_page_is_not_guessed_at(load):
    with pytest.raises(FaceoccError, match=r"line 2 .* save the file as UTF-8"):
        load('\n[cameras."Tür"]', "cp1252")


def test_a_password_can_be_a_systemd_credential(load, tmp_path, monkeypatch):
    camera = load('cameras.a = {url = "rtsp://door", username = "u", password_credential = "door"}').cameras["a"]
    monkeypatch.delenv("CREDENTIALS_DIRECTORY", raising=False)
    with pytest.raises(FaceoccError, match="LoadCredential"):
        camera.located()
    (tmp_path / "door").write_text("50%25\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    assert camera.located().password == "50%25"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("coldown_s = 3", "unknown setting coldown_s: did you mean cooldown_s?"),
        ('[camera.door]\nurl = "a"', "did you mean cameras?"),
        ('[cameras.door]\nulr = "rtsp://a:hunter2@b"', "cameras.door.ulr: did you mean url?"),
        ('[cameras.door]\nurl = "a"\nzones.ignor = []', "did you mean ignore?"),
        ("[recognition]\nProfile = 1", "did you mean profile?"),
        ('[journal]\nhttp = "a:1"', "belongs at the top"),
        ('[[cameras]]\nurl = "rtsp://a:hunter2@b"', "as in [cameras.NAME]"),
        ('cameras.a = "rtps://a:hunter2@b"', "cameras.a.url: the URL must be rtsp"),
        ('cameras.a = {url = "rtsp://a:hunter2@b", password = "hunter2"}', "give the password once"),
        ('cameras.a = {url = "a", zones.watch = [[[0, 0], [640, 0], [0, 1]]]}', "less than or equal to 1"),
        ('cameras."a\\nb" = "a"', "control character"),
        ('cameras = {a = "a", " a" = "b"}', "two cameras are named a"),
        ('cameras.a = {url = "rtsp://b", password = "hunter2"}', "no username"),
        ("http = 8750", "http: must be text"),
        ("cooldown_s = nan", "cooldown_s"),
        ('data = "C:\\Users\\hunter2"', "not valid TOML"),
        ('tls.key = "a"', "both certificate and key"),
        ("a = " + "[" * 5000, "nested too deeply|not valid TOML"),
        ("[cameras]\n" + "".join(f'c{n} = "a"\n' for n in range(MAX_CAMERAS + 1)), "over the limit of 4096"),
        ("#" * (MAX_FILE_BYTES + 1), "over the limit of 4 MB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_gets_one_line_that_names_it(load, text, cause):
    with pytest.raises(FaceoccError, match="|".join(map(re.escape, cause.split("|")))) as refusal:
        load(text)
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_listening_beyond_loopback_needs_encryption(load):
    with pytest.raises(FaceoccError, match="faceocc keygen"):
        load('events = "tcp://*:5556"').check_exposure()
    with pytest.raises(FaceoccError, match=r"tls\.certificate"):
        load('http = "0.0.0.0:8750"').check_exposure()
    load('http = "0.0.0.0:8750"\nmetrics = "0.0.0.0:9750"\ntls.proxy = "https://faces.example.org"').check_exposure()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_line_ends_will_do(tmp_path, end):
    (tmp_path / "site.toml").write_bytes(end.join(["# ours", "cooldown_s = 5", "[journal]", "max_days = 9"]).encode())
    assert load_config(tmp_path / "site.toml").journal.max_days == 9


@pytest.mark.parametrize("content", [b"", b"\r\n", bytes(100), b"\xef\xbb\xbf"])
def test_a_file_that_a_failed_save_has_emptied_is_refused(tmp_path, content):
    (tmp_path / "site.toml").write_bytes(content)
    with pytest.raises(FaceoccError, match="is empty"):
        load_config(tmp_path / "site.toml")
