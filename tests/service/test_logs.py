import json
import logging

import pytest

from faceocc_stream.net.addresses import CameraUrl
from faceocc_stream.service import logs


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_spelling_of_a_password_gets_through_the_log(log_format):
    url = CameraUrl.parse("rtsp://door/live").with_login("admin", "zq \"7/\\@'ü#zq")
    logs.hide(url.secrets())
    error = OSError(f"{url.reveal()} {url.password!r} rtsp://a:never-told-zq@yard")
    record = logging.LogRecord("av", logging.ERROR, "", 0, "%s", (url.password,), (OSError, error, None))
    lines = logs.Formatter(log_format, journald=True).format(record).splitlines()
    assert all(line.startswith("<3>") and "zq" not in line for line in lines)
    assert "@door/live" in (json.loads(lines[0][3:])["message"] if log_format == "json" else lines[1])
