import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing, nullcontext
from pathlib import Path

import click

from faceocc_stream.cli._files import jobs_option, progress, read_gallery, require_paths, say
from faceocc_stream.cli._options import config_option, data_option
from faceocc_stream.errors import FaceoccError


@click.command("scan")
@click.argument("videos", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="VIDEO...")
@click.option(
    "--render",
    type=click.Path(path_type=Path),
    metavar="OUT.mp4",
    help="Also write the video with boxes, names and each growing canvas. Takes one VIDEO.",
)
@jobs_option
@config_option
@data_option
def command(
    videos: tuple[Path, ...], render: Path | None, jobs: int | None, config_file: Path | None, data: Path | None
) -> None:
    """Find the enrolled people in video files, as fast as possible.

    Standard output is events as JSON lines, file after file. Each file starts cold, as a camera named after it, and
    takes the zones of a configured camera with that name. Nothing is stored.

    A cut-off file is scanned as far as it goes. One that cannot be read is reported and makes the exit status 1; the
    others are still scanned.

    \b
    Examples:
      faceocc scan door.mp4 | jq -r 'select(.type == "identity.recognized") | [.pts, .person] | @tsv'
      faceocc scan door.mp4 --render seen.mp4
    """
    from ulid import ULID

    from faceocc_stream import models
    from faceocc_stream.events import TrackEvent
    from faceocc_stream.parallel import Advance, cores, spread
    from faceocc_stream.settings.config import load_config
    from faceocc_stream.settings.options import Zones
    from faceocc_stream.tools.scan import Clip, Remark, Scanner

    require_paths(videos)
    if render:
        _check_render(render, videos)
    config = load_config(config_file, {"data": data})
    encoder = models.load_encoder(config.recognition)
    gallery = read_gallery(config.data, encoder)
    clips = [
        Clip(path, camera, config.cameras[camera].zones if camera in config.cameras else Zones(), render)
        for path, camera in zip(videos, _camera_names(videos), strict=True)
    ]
    jobs = 1 if len(clips) == 1 else min(len(clips), jobs or cores())
    epoch, seq, failures = str(ULID()), 0, 0
    with progress("Scanning", len(clips)) as bar:
        scanner = Scanner(config.recognition, gallery, encoder if jobs == 1 else None)
        work: Callable[[Clip, Advance], Iterable[TrackEvent | Remark]] = scanner.stream if jobs == 1 else scanner
        with closing(spread(work, clips, jobs, bar.update)) as files:
            for one in (one for file in files for one in file):
                if isinstance(one, Remark):
                    failures += one.fatal
                    say(f"{'Error' if one.fatal else 'Warning'}: {one.text}")
                    continue
                seq += 1
                with bar.external_write_mode() if sys.stdout.isatty() else nullcontext():
                    click.echo(one.model_copy(update={"epoch": epoch, "seq": seq}).to_json().encode())
    if failures:
        raise click.exceptions.Exit(1)
    if not gallery.people:
        say(f"Warning: nobody is enrolled in {config.data}, so nobody was named")


def _check_render(render: Path, videos: tuple[Path, ...]) -> None:
    from faceocc_stream.tools.render import is_rendered

    if len(videos) > 1:
        raise FaceoccError("--render takes one video at a time")
    if render.suffix.lower() != ".mp4":
        raise FaceoccError(f"--render writes MP4, and {render} does not end in .mp4")
    if render.exists() and not is_rendered(render):
        raise FaceoccError(f"{render} exists and was not made by --render: choose another name")
    if render.exists() and render.samefile(videos[0]):
        raise FaceoccError(f"--render would overwrite {render}, the video to scan")


def _camera_names(videos: tuple[Path, ...]) -> list[str]:
    """Each file's name without its extension, or its whole path where that would not tell two apart."""
    stems = Counter(path.stem for path in videos)
    names = (path.stem if stems[path.stem] == 1 else str(path) for path in videos)
    return [unicodedata.normalize("NFC", os.fsencode(name).decode(errors="replace")) for name in names]
