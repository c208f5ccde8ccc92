"""The unit, the helper for commands, the declared versions, and the way up from the last release."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import venv

import pytest

from faceocc_stream.demo import stage
from faceocc_stream.service import systemd
from faceocc_stream.store import database, journal
from harness.media import photo_counts
from harness.mishaps import last_release
from harness.needs import ROOT, need
from harness.servers import FACEOCC, PATIENCE_S, Daemon, check_story, faceocc

UNIT = (ROOT / "systemd/faceocc.service").read_text()
FOLLOW = """
import sys
from faceocc_stream import client
assert sys.argv[2] in client.__file__
with client.Client(sys.argv[1], after=client.OLDEST) as events:
    names = (event.person for event in events if event.type == "identity.recognized")
    print(next(names), next(names))
"""


def security(folder, text):
    """Whether systemd finds each of its protections set, in a unit that it finds valid."""
    analyze, unit = need("systemd-analyze", "apt install systemd"), folder / "faceocc.service"
    unit.write_text(text.replace("/opt/faceocc/bin/faceocc", "/bin/true").replace("/bin/kill", "/bin/true"))
    subprocess.run([analyze, "verify", "--recursive-errors=no", unit], check=True)
    report = subprocess.check_output([analyze, "security", "--offline=true", "--json=short", "--threshold=24", unit])
    return {row["json_field"]: row["set"] for row in json.loads(report)}


def test_the_unit_is_hardened_and_its_recipes_take_effect(tmp_path):
    shipped, changed = (security(tmp_path, text) for text in (UNIT, re.sub(r"(?m)^#(?=\w+=)", "", UNIT)))
    assert (shipped["PrivateDevices"], shipped["PrivateTmp"], shipped["PrivateUsers"]) == (True, True, False)
    assert (changed["PrivateDevices"], changed["PrivateTmp"]) == (False, False)


def test_the_helper_gives_commands_the_units_settings():
    helper = set((ROOT / "systemd/sudo-faceocc").read_text().split())
    config = re.search(r"--config (\S+)", UNIT)[1]
    assert {*re.search(r"(?m)^Environment=(.*)", UNIT)[1].split(), f"FACEOCC_CONFIG={config}"} <= helper


def test_a_slow_start_keeps_asking_systemd_for_time(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{os.getpid()}-faceocc")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{os.getpid()}-faceocc")
        manager.settimeout(PATIENCE_S)
        with systemd.taking_time(0.01):
            assert [manager.recv(100)[:20] for _ in range(2)] == [b"EXTEND_TIMEOUT_USEC="] * 2


@pytest.mark.skipif(os.geteuid() != 0, reason="giving a folder away takes root")
def test_commands_work_from_someone_elses_private_folder(tmp_path, models, orl, pattern):
    stage.write_gallery(tmp_path / "people", {f"s{person}": orl[person][:2] for person in (1, 2)})
    (home := tmp_path / "home").mkdir(0o700)
    os.chown(home, 65534, 65534)
    guest = [need("env", "coreutils"), "-C", home, "setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    subprocess.run(
        [*guest, *FACEOCC, "enroll", "--jobs=2", "--data", tmp_path / "data", tmp_path / "people"], check=True
    )
    assert photo_counts(tmp_path / "data") == {"s1": 2, "s2": 2}
    with Daemon(tmp_path, {"door": pattern}, prefix=guest) as daemon:
        daemon.wait_for(state="ended")


def test_the_last_releases_data_opens_and_its_client_follows(tmp_path, models, cast, vigil):
    old, data, backup = last_release(tmp_path / "old"), tmp_path / "data", tmp_path / "old.db"
    faceocc("enroll", "--data", data, cast.people, env=old, check=True)
    with Daemon(tmp_path, {"door": vigil}, env=old) as before:
        first = before.wait_for(type="identity.recognized", person="Ada")
        faceocc("backup", "--data", data, backup, env=old, check=True)
        before.stop(9)
    assert not (data / "reserve").exists()  # so that was the old code
    with Daemon(tmp_path, {"door": vigil}) as daemon:
        later = daemon.wait_for(type="identity.recognized", after=daemon.wait_for(type="track.ended"))
        assert (later.epoch, later.person_id) == (first.epoch, first.person_id)
        command = [sys.executable, "-c", FOLLOW, daemon.events, str(tmp_path / "old")]
        assert subprocess.check_output(command, env=old, text=True, timeout=PATIENCE_S).split() == ["Ada", "Ada"]
        daemon.finish()
    assert daemon.heard[: len(before.heard)] == before.heard

    faceocc("restore", "--data", tmp_path / "new", backup, check=True)
    assert photo_counts(tmp_path / "new") == photo_counts(data) == {"Ada": 4, "Bob": 4}
    with database.opened(tmp_path / "new") as connection:
        events = [event for _, event in reversed(journal.search(connection))]
    assert first in events
    check_story(events)
    assert '"person":"Bob"' in faceocc("scan", "--data", tmp_path / "new", cast.clip).stdout


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_lowest_declared_versions_run_the_demo(tmp_path, models):
    venv.create(tmp_path / "venv")
    lowest = "--python", tmp_path / "venv/bin/python", "--resolution", "lowest-direct", "--no-cache"
    subprocess.run(
        [sys.executable, "-m", "uv", "pip", "install", *lowest, "-r", ROOT / "pyproject.toml", ROOT], check=True
    )
    shown = subprocess.check_output([tmp_path / "venv/bin/faceocc", "demo"], cwd=tmp_path, text=True)
    assert shown.count("identity.recognized") == 3
    shutil.rmtree(tmp_path / "venv")
