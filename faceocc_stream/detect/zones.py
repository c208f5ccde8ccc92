"""Applies a camera's zones to faces and to search windows."""

import cv2
import numpy as np

from faceocc_stream.faces import Box, Floats
from faceocc_stream.settings.options import Polygon, Zones


def _corners(polygon: Polygon, shape: tuple[int, ...]) -> Floats:
    return np.array([(x * shape[1], y * shape[0]) for x, y in polygon], np.float32)


def _within(polygons: tuple[Polygon, ...], point: Floats, shape: tuple[int, ...]) -> bool:
    place = float(point[0]), float(point[1])
    return any(cv2.pointPolygonTest(_corners(polygon, shape), place, False) >= 0 for polygon in polygons)


def allows(zones: Zones, point: Floats, shape: tuple[int, ...]) -> bool:
    """Whether a face centred on `point` may be tracked, in a picture of this shape."""
    return (not zones.watch or _within(zones.watch, point, shape)) and not _within(zones.ignore, point, shape)


def clip(windows: list[Box], zones: Zones, shape: tuple[int, ...]) -> list[Box]:
    """Each window cut down to the part that may hold an allowed face, so that ignored motion costs nothing."""
    if not (zones.watch or zones.ignore):
        return windows
    cell = 16
    allowed = np.full((shape[0] // cell + 1, shape[1] // cell + 1), not zones.watch, np.uint8)
    for polygons, value in ((zones.watch, 1), (zones.ignore, 0)):
        for polygon in polygons:
            cv2.fillPoly(allowed, [(_corners(polygon, shape) / cell).astype(np.int32)], [value])
    reach = cv2.dilate(allowed, np.ones((9, 9), np.uint8))  # a face reaches past the zone that holds its centre
    clipped = []
    for x, y, width, height in windows:
        part = np.s_[y // cell : (y + height) // cell + 1, x // cell : (x + width) // cell + 1]
        if allowed[part].any():
            left, top, across, down = cv2.boundingRect(reach[part])
            clipped.append(((x // cell + left) * cell, (y // cell + top) * cell, across * cell, down * cell))
    return clipped
