import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceocc_stream.faces import CENTRE, OVAL, TEMPLATE, apply, coloured, compose, crop, fit_warp, invert, similarity
from faceocc_stream.stitch.canvas import Canvas
from faceocc_stream.stitch.lucas_kanade import IDENTITY, align
from harness.media import likeness

ALL = np.ones((112, 112), bool)
COLUMNS = np.tile(np.arange(112), (112, 1))


def about_centre(growth, roll, x, y):
    turn, centre = np.exp(complex(growth, roll)), complex(*CENTRE)
    return similarity(turn, centre - turn * centre + complex(x, y))


nudges = st.builds(about_centre, st.floats(-0.06, 0.06), st.floats(-0.08, 0.08), st.floats(-4, 4), st.floats(-4, 4))


def error(one, other):
    return np.abs(apply(one, TEMPLATE) - apply(other, TEMPLATE)).max()


@pytest.fixture(scope="module")
def faces(orl):
    return [cv2.GaussianBlur(cv2.resize(photos[0], (112, 112)), (0, 0), 0.8) for photos in orl.values()]


@given(nudges, nudges)
def test_warps_compose_invert_and_fit(one, other):
    assert apply(compose(one, other), TEMPLATE) == pytest.approx(apply(one, apply(other, TEMPLATE)))
    assert compose(one, invert(one)) == pytest.approx(IDENTITY, abs=1e-9)
    assert fit_warp(TEMPLATE, apply(one, TEMPLATE)) == pytest.approx(one, abs=1e-9)


def test_a_shrinking_crop_neither_aliases_nor_shifts():
    stripes = np.tile(np.array([0, 255], np.uint8), (500, 250))
    assert np.abs(crop(stripes, similarity(4, 10 + 10j)) - 127.5).max() < 2
    ramp = np.tile(np.arange(500, dtype=np.float32), (500, 1))
    assert crop(ramp, similarity(4, 10 + 10j))[5] == pytest.approx(10 + 4 * np.arange(112), abs=0.1)


@given(st.integers(0, 39), nudges, st.floats(0.5, 1.2), st.floats(-20, 30), st.integers(0, 39))
def test_alignment_finds_the_warp_behind_bars_at_any_gain(faces, person, warp, gain, offset, phase):
    visible = (COLUMNS + phase) % 40 >= 14
    patch = np.where(visible, gain * crop(faces[person], invert(warp)) + offset, 255)
    found = align(patch, visible, faces[person], OVAL)
    assert error(found.warp, warp) < 0.5
    assert found.agreement > 0.85


def test_alignment_shrugs_off_an_occluder_that_the_mask_missed(faces):
    warp = about_centre(0.02, 0.03, 2, -2)
    patch = crop(faces[0], invert(warp))
    patch[85:105, 25:50] = 255
    assert error(align(patch, ALL, faces[0], OVAL).warp, warp) < 0.6


def test_alignment_agrees_with_the_forward_steps_of_equations_2_and_3(faces):
    template = faces[3].astype(np.float32)
    patch = crop(template, about_centre(0.01, -0.02, 1.2, -0.8))
    y, x = np.nonzero(OVAL)
    gradient, p = np.gradient(patch)[::-1], np.array([1.0, 0, 0, 0])
    for _ in range(30):
        warp = similarity(complex(*p[:2]), complex(*p[2:]))
        along, down = (crop(one, warp)[OVAL] for one in gradient)
        steepest = np.stack([along * x + down * y, down * x - along * y, along, down], axis=1)
        p += np.linalg.solve(steepest.T @ steepest, steepest.T @ (template - crop(patch, warp))[OVAL])
    assert error(align(patch, ALL, template, OVAL).warp, warp) < 0.1


def test_nothing_visible_leaves_the_guess_alone(faces):
    found = align(faces[0], ~ALL, faces[0], ALL)
    assert (found.overlap, found.agreement) == (0, 0)
    assert found.warp == pytest.approx(IDENTITY)


def barred(face, number, rng):
    visible = (COLUMNS + 13 * number) % 40 >= 16
    moved = crop(face, about_centre(0, 0, *rng.normal(0, 1.5, 2)) if number else IDENTITY)
    return np.where(visible, moved * rng.uniform(0.8, 1.1) if number else moved, 0), visible


def test_patches_add_up_to_a_face_that_none_shows(faces):
    canvas, rng = Canvas(OVAL), np.random.default_rng(0)
    assert all(canvas.add(*barred(faces[0], number, rng)) for number in range(6))
    canvas.refine()
    assert canvas.visible[OVAL].all()
    assert np.abs(canvas.render()[0] - faces[0])[OVAL].mean() < 2.5


def test_joint_refinement_mends_badly_placed_patches(faces):
    canvas, rng = Canvas(OVAL), np.random.default_rng(1)
    for number in range(6):
        canvas.place(*barred(faces[0], number, rng))
    before = align(canvas.render()[0], ALL, faces[0], OVAL).agreement
    canvas.refine(3)
    assert 1 - align(canvas.render()[0], ALL, faces[0], OVAL).agreement < (1 - before) / 3


def test_a_patch_that_fails_to_align_is_dropped(faces):
    canvas = Canvas(OVAL)
    canvas.add(faces[0], ALL)
    assert not canvas.add(faces[1][::-1], ALL)
    assert np.abs(canvas.render()[0] - faces[0]).max() < 0.1


def test_a_canvas_keeps_old_pixels_in_constant_memory(faces):
    canvas, sizes = Canvas(OVAL), []
    canvas.place(faces[0], ALL)
    tracemalloc.start()
    for number in range(200):
        canvas.place(faces[0], COLUMNS < 60)
        if number in (20, 199):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < 1.05 * sizes[0]
    assert np.abs(canvas.render()[0] - faces[0])[:, 70:].max() < 0.1


def test_faded_patches_give_way_to_new_ones_and_then_expire(faces):
    canvas, (old, new) = Canvas(OVAL), (coloured(face.astype(np.uint8)) for face in faces[:2])
    canvas.place(old, ALL)
    for _ in range(12):
        canvas.place(new, COLUMNS < 60, keep=0.7)
    picture, weight = canvas.render()
    assert likeness(picture[:, :55], new[:, :55]) > 0.999
    assert (canvas.visible[:, :55].all(), canvas.visible[:, 65:].any(), weight[:, 65:].max() < 0.02) == (
        True,
        False,
        True,
    )
