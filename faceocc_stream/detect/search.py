"""Looks for new faces in parts of a frame, at a bounded cost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from faceocc_stream.detect.detectors import Detection, Detector, distinct
from faceocc_stream.detect.locator import Locator, Tidy, as_it_is
from faceocc_stream.detect.schedule import Kind, Schedule
from faceocc_stream.faces import FACE_WIDTH, Box, Image, Warp, box_of, compose, scale_of, similarity
from faceocc_stream.networks import roomy

TILE, OVERLAP = 288, 36
"""In shrunken pixels."""
BUDGET = 760_000
"""The work of one search, in pixels given to the detector. It covers a whole 1080p frame once."""
LEAST_BUDGET, BUDGET_SHARE = 250_000, 0.5
"""A smaller picture gets this share of its own pixels, and at least so many."""
BUSY_EFFORT = 2
"""It gets so many times more while covered faces have been about."""
LOCATOR_WIDTH = 40
"""Of the faces that the locator finds best."""
LOCATOR_COST = 3.0
"""What a pixel costs in the locator, against one in the detector."""
MIN_SCORE, MIN_PRESENCE = 0.6, 0.3


@dataclass(frozen=True)
class _Job:
    tile: Box
    shrink: int
    covered: bool
    """Whether the locator takes it, to find the covered faces that the detector cannot."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.tile[3] // self.shrink, self.tile[2] // self.shrink

    @property
    def kind(self) -> Kind:
        return self.shrink, self.covered

    @property
    def cost(self) -> float:
        return math.prod(roomy(*self.shape)) * (LOCATOR_COST if self.covered else 1) + 10_000

    def shows_only(self, face: Detection) -> bool:
        """Whether a plain face and its body account for the tile. If not, the next search will tell."""
        (x, y, width, height), (left, top, across, down) = self.tile, face.box
        inside = x <= left + across / 2 <= x + width and y <= top + down / 2 <= y + height
        return face.network == "detector" and face.score > 0.8 and inside and width < 6 * across


class Search:
    def __init__(self, detector: Detector, locator: Locator) -> None:
        self._detector, self._locator = detector, locator
        self._schedule, self._rng = Schedule((0, 0)), np.random.default_rng(0)

    def find(
        self, picture: Image, windows: list[Box], now_s: float, *, effort: float = 1.0, tidy: Tidy = as_it_is
    ) -> list[Detection]:
        """The likely faces in `windows`. Where they cost more than `effort` budgets, the most urgent tiles go first."""
        if picture.shape[:2] != self._schedule.shape:
            self._schedule = Schedule(picture.shape[:2])
        schedule, jobs = self._schedule, [job for window in windows for job in self._jobs(window, picture.shape[:2])]
        share = max(LEAST_BUDGET, BUDGET_SHARE * math.prod(schedule.shape))
        budget = effort * min(BUDGET, share * (BUSY_EFFORT if schedule.busy(now_s) else 1))
        found: list[Detection] = []
        for job in sorted(jobs, key=lambda job: -schedule.urgency(job.tile, job.kind, now_s) / job.cost):
            if job.covered and any(job.shows_only(one) for one in found):
                continue
            if budget < job.cost * self._rng.random():  # the last tile gets a draw, so that the mean cost is the budget
                break
            budget -= job.cost
            found += self._run(job, picture, tidy)
            schedule.searched(job.tile, job.kind, now_s)
        return distinct(found)

    def expect(self, warp: Warp, now_s: float) -> None:
        """Note where a covered face is. Others are likely to come the same way, and at the same size."""
        shrink = 2 ** max(0, round(math.log2(FACE_WIDTH * scale_of(warp) / LOCATOR_WIDTH)))
        self._schedule.saw(box_of(warp), (shrink, True), now_s)

    def _jobs(self, window: Box, shape: tuple[int, ...]) -> Iterator[_Job]:
        x, y, width, height = window
        side = min(width, height)
        passes = [(1 if max(shape) <= 640 else 2, False), *[(8, False)] * (side > 400)]
        passes += [(shrink, True) for shrink in (1, 2, 4, 8, 16) if side >= 36 * shrink]
        for shrink, covered in passes:
            for left, across in _spans(x, width, shape[1], shrink):
                for top, down in _spans(y, height, shape[0], shrink):
                    yield _Job((left, top, across, down), shrink, covered)

    def _run(self, job: _Job, picture: Image, tidy: Tidy) -> list[Detection]:
        (x, y, _, _), (height, width), shrink = job.tile, job.shape, job.shrink
        if min(width, height) < 16:
            return []
        part = picture[y : y + height * shrink, x : x + width * shrink]
        back = similarity(shrink, complex(x, y) + (shrink - 1) / 2 * (1 + 1j))
        small = tidy(cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA), back)
        if job.covered:
            places = self._locator.search(small, min_presence=MIN_PRESENCE)
            found = [Detection(one.warp, one.presence, "locator", one.turn) for one in places]
        else:
            found = self._detector.detect(small, min_score=MIN_SCORE)
        return [replace(one, warp=compose(back, one.warp)) for one in found]


def _spans(start: int, length: int, limit: int, shrink: int) -> list[tuple[int, int]]:
    """The starts and lengths of overlapping tiles that cover a stretch of one axis, within 0 to `limit`."""
    overlap = OVERLAP * shrink
    count = max(1, -(-(length - overlap) // ((TILE - OVERLAP) * shrink)))
    needed = -(-(length + (count - 1) * overlap) // (count * shrink))
    side = min(limit, shrink * roomy(needed, needed)[0])
    first = start + min(0, (length - side) // 2)
    starts = np.linspace(first, max(first, start + length - side), count).clip(0, limit - side)
    return [(int(one), side) for one in starts]
