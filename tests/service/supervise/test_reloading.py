import pytest

from faceocc_stream.errors import FaceoccError
from faceocc_stream.service.supervise.reloading import SettingsSource


def test_a_file_is_reloaded_only_once_it_has_stopped_changing(tmp_path):
    path = tmp_path / "faceocc.toml"
    path.write_text('cameras.a = {url = "rtsp://u@a", password_file = "pass"}')
    source = SettingsSource(path, {})
    source.load()
    assert not source.changed()
    (tmp_path / "pass").write_text("new")
    assert [source.changed(), source.changed()] == [False, True]
    source.load()
    for text in ("", "cooldown_s = 1"):
        path.write_text(text)
        assert not source.changed()
    assert source.changed()
    assert (source.load().cooldown_s, source.changed()) == (1, False)
    path.write_text("")
    with pytest.raises(FaceoccError, match="is empty"):
        source.load()
