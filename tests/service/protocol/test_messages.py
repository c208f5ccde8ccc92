from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.identify.look import Look
from faceocc_stream.service.protocol import messages
from faceocc_stream.service.protocol.usage import Usage
from faceocc_stream.tracking.stats import Stats


def test_a_look_crosses_as_raw_buffers():
    face = np.random.default_rng(0).random((112, 224), np.float32)[:, ::2]
    body = messages.encode(messages.Question(1, 2.0, Look(face, face > 0.5)))
    look = messages.QUESTIONS.decode(body).look
    assert face.tobytes() in body
    assert (look.face.dtype, look.visible.dtype, look.memory.shape) == (np.float32, bool, (0,))
    assert np.array_equal(look.face, face)


@given(st.lists(st.text(), max_size=5), st.integers(1, 40))
def test_reports_survive_being_cut_anywhere(texts, size):
    status = messages.CameraStatus(1, {}, 0.5, False, (4, 3), [Stats(1, {"detect": 0.1}, Counter(too_small=2))])
    reports = [messages.Pulse(Usage(0.1, 2), False, status), *(messages.Failed(text, "") for text in texts)]
    stream, unframer = b"".join(map(messages.framed, reports)), messages.Unframer()
    bodies = [body for start in range(0, len(stream), size) for body in unframer.feed(stream[start : start + size])]
    assert list(map(messages.REPORTS.decode, bodies)) == reports
