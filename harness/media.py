"""Photos, clips and galleries for the tests of files and of the console."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
from click.testing import CliRunner

from faceocc_stream.cli import main
from faceocc_stream.store import database
from faceocc_stream.store.gallery import Gallery, Portrait


def run(*arguments):
    """The `faceocc` command in this process, which spares each call the start-up."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def events_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def one_line_error(result, status=1):
    assert result.exit_code == status, result.output
    [line] = result.stderr.splitlines()
    return line


def save(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(path.suffix.lower(), picture)[1].tofile(path)
    return path


def framed(*photos, margin=40):
    """Close portraits side by side, with room around each."""
    return np.hstack([cv2.copyMakeBorder(one, *[margin] * 4, cv2.BORDER_CONSTANT, value=[70]) for one in photos])


def encode(path, pictures, codec="libx264", *, pixels="yuv420p", times=None, prepare=None, muxer=None, **options):
    """Write grey pictures as video, at 15 a second unless `times` are given."""
    usual = {"libx264": {"preset": "ultrafast", "g": "10"}, "libx265": {"x265-params": "log-level=none:pools=none"}}
    with av.open(f"file:{path}", "w", container_options=muxer or {}) as container:
        stream = container.add_stream(codec, 15, {**usual.get(codec, {}), **options})
        context = stream.codec_context
        context.height, context.width = pictures[0].shape
        context.pix_fmt, context.thread_count = pixels, 1
        if times:
            context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="gray")
            frame = frame.reformat(format=pixels, src_color_range="JPEG", dst_color_range=2 if "j" in pixels else 1)
            if times:
                frame.pts, frame.time_base = round(1000 * times[index]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def noise_portrait(seed):
    """Stands in for a face where only storage is tested: its bytes occur nowhere else."""
    rng = np.random.default_rng(seed)
    return Portrait(rng.integers(0, 256, (112, 112), np.uint8), rng.random((2, 128), np.float32), f"digest {seed}")


def photo_counts(data):
    with database.opened(data) as connection:
        return {person.name: len(person.photos) for person in Gallery(connection).people()}


def traces_of(connection, name):
    """Short runs of bytes from all over a person's crops, features and snapshots, and their name."""
    [person] = Gallery(connection).people(name=name)
    blobs = connection.execute(
        "SELECT crop FROM photos WHERE person_id = :id UNION ALL "
        "SELECT data FROM features JOIN photos ON id = photo_id WHERE person_id = :id UNION ALL "
        "SELECT substr(picture, 700) FROM snapshots WHERE person_id = :id",  # past the tables that every JPEG shares
        {"id": person.person_id},
    )
    runs = [blob[start : start + 24] for (blob,) in blobs for start in range(64, len(blob) - 64, 400)]
    return [name.encode(), *(one for one in runs if len(set(one)) > 12)]
