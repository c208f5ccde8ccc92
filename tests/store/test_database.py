import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from faceocc_stream.errors import FaceoccError
from faceocc_stream.net import tokens
from faceocc_stream.store import database, journal


def test_stored_data_is_for_its_owner_only(tmp_path):
    data = tmp_path / "new" / "data"
    with database.opened(data) as connection:
        journal.start_epoch(connection)
        tokens.read_token(data, "read")
        stored = [data, *data.iterdir()]
        assert len(stored) == 6
        assert [path.stat().st_mode & 0o077 for path in stored] == [0] * 6
    (data / database.FILE_NAME).chmod(0o644)  # as a copy leaves it
    database.connect(data).close()
    assert (data / database.FILE_NAME).stat().st_mode & 0o077 == 0


def test_many_may_open_a_new_folder_at_once(tmp_path):
    def use(data):
        with database.opened(data) as connection:
            journal.start_epoch(connection)

    for attempt in range(10):
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(use, [tmp_path / str(attempt)] * 4))
        with database.opened(tmp_path / str(attempt)) as connection:
            assert connection.execute("SELECT count(*) FROM epochs").fetchone() == (4,)


def test_a_newer_format_is_refused(tmp_path):
    with database.opened(tmp_path) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(FaceoccError, match=r"has format 2.*upgrade"):
        database.connect(tmp_path)


def test_another_file_in_its_place_is_refused_and_left_alone(tmp_path):
    path = tmp_path / database.FILE_NAME
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE recipes (name)")
    for cause in ("not a faceocc database", "not a database"):
        before = path.read_bytes()
        with pytest.raises(FaceoccError, match=cause):
            database.connect(tmp_path)
        assert path.read_bytes() == before
        path.write_text("shopping list\n" * 100)


def test_a_rotated_token_stops_working_at_once(tmp_path):
    assert tokens.role_of(tmp_path, "") is None
    read, admin = tokens.read_token(tmp_path, "read"), tokens.read_token(tmp_path, "admin")
    assert [tokens.role_of(tmp_path, one) for one in (read, admin, "é\ud800")] == ["read", "admin", None]
    rotated = tokens.rotate_token(tmp_path, "read")
    assert [tokens.role_of(tmp_path, one) for one in (read, rotated)] == [None, "read"]
