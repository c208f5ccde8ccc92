import cv2
import numpy as np
import pytest

from faceocc_stream.media.picture_health import PictureHealth, judge_picture


@pytest.mark.parametrize(("level", "verdict"), [(18, "dark"), (120, "covered"), (235, "covered")])
def test_a_blank_picture_is_blank_despite_noise_and_a_clock(level, verdict):
    luma = np.random.default_rng(0).normal(level, 6, (1080, 1920)).clip(0, 255).astype(np.uint8)
    cv2.putText(luma, "2027-01-02 08:15:04", (20, 50), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 255 - level, 3)
    assert judge_picture(luma) == verdict


def test_a_dim_face_is_still_a_picture(orl):
    assert judge_picture(16 + orl[1][0] // 8) == "watching"


def test_a_fault_must_last_and_so_must_its_end():
    health, states = PictureHealth(), ""
    for second in "..dd.dd....ddddd.d..d":
        health.second("dark" if second == "d" else "watching")
        states += health.state[0]
    assert states == "swwwwwwwwwwwwwwddddww"
