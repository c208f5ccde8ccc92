from pathlib import Path

import click

from faceocc_stream.cli._files import count, jobs_option, progress, require_paths, say
from faceocc_stream.cli._options import config_option, data_option
from faceocc_stream.errors import FaceoccError

FILES_FOR_A_PROCESS = 12
"""Fewer would not repay its start."""


@click.command("enroll")
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FOLDER | --name NAME FILE..."
)
@click.option("--name", metavar="NAME", help="Enrol this one person, from photos, videos or folders of them.")
@click.option(
    "--force", is_flag=True, help="Accept a poor photo, or one that seems to show someone else, such as a twin."
)
@jobs_option
@config_option
@data_option
def command(
    paths: tuple[Path, ...],
    name: str | None,
    force: bool,
    jobs: int | None,
    config_file: Path | None,
    data: Path | None,
) -> None:
    """Add people to the gallery, from photos or video.

    FOLDER holds a folder for each person, named after them. Two to five photos each, with the whole face showing, work
    best. Files that are already enrolled are passed over, and a running daemon takes up the change by itself.

    Each refused file is listed with its reason. The exit status is 3 if that left someone with no photo.

    \b
    Examples:
      faceocc enroll people/
      faceocc enroll --name "Ada Lovelace" ada.heic turning-her-head.mp4
    """
    from collections import Counter
    from contextlib import closing
    from itertools import islice

    from faceocc_stream import models
    from faceocc_stream.enrol.enrolment import Enrolment
    from faceocc_stream.enrol.examine import Examiner, Offer
    from faceocc_stream.parallel import cores, spread
    from faceocc_stream.settings.config import load_config
    from faceocc_stream.store.database import opened
    from faceocc_stream.store.gallery import Gallery

    config = load_config(config_file, {"data": data})
    people = _files_by_name(paths, name)
    models.require(config.recognition)
    with opened(config.data) as connection:
        gallery = Gallery(connection)
        known = {name: gallery.digests(name) for name in people}
        offers = [Offer(name, path, known[name]) for name, files in people.items() for path in files]
        likely_new = sum(max(0, len(files) - len(known[name])) for name, files in people.items())
        jobs = min(jobs or min(cores(), likely_new // FILES_FOR_A_PROCESS), len(offers))
        examiner = Examiner(config.recognition)
        work = examiner if jobs <= 1 else Examiner(config.recognition)  # a loaded one cannot be sent
        statuses, added = Counter[str](), Counter[str]()
        with progress("Enrolling", len(offers)) as bar, closing(spread(work, offers, jobs, bar.update)) as findings:
            by_person = ((name, list(islice(findings, len(files)))) for name, files in people.items())
            for result in Enrolment(gallery, examiner).add_people(by_person, force=force):
                statuses[result.status] += 1
                added.update([result.name] * result.photos)
                if result.status == "refused":
                    hint = " (--force enrols it anyway)" if result.forcible else ""
                    say(f"Refused {result.source}: {result.reason}{hint}")
        without = [name for name in people if not gallery.people(name=name)]

    summary = f"Added {count(added.total(), 'photo')} of {count(len(added), 'person', 'people')}."
    for status, words in (("unchanged", "already enrolled"), ("refused", "refused")):
        summary += f" {count(statuses[status], 'file')} {words}." if statuses[status] else ""
    say(summary + (f" Left with no photo, and not enrolled: {', '.join(without)}." if without else ""), err=False)
    if without:
        raise click.exceptions.Exit(3)


def _files_by_name(paths: tuple[Path, ...], name: str | None) -> dict[str, list[Path]]:
    from faceocc_stream.enrol.folders import files_in, people_in
    from faceocc_stream.store.names import clean_name

    require_paths(paths)
    if name is not None:
        return {clean_name(name): list(files_in(paths))}
    if len(paths) > 1 or not paths[0].is_dir():
        raise FaceoccError("say whom the files show with --name NAME, or give one folder that holds a folder a person")
    people, loose = people_in(paths[0])
    if not people:
        raise FaceoccError(f"{paths[0]} has no folder for any person: make {paths[0] / '<name>'}/, or use --name NAME")
    for path in loose:
        say(f"Refused {path}: it is not in a person's folder")
    return people
