from pathlib import Path

import click

from faceocc_stream.cli._files import count, has_database
from faceocc_stream.cli._options import config_option, data_option


@click.command("people")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
@click.option("--audit", is_flag=True, help="Print the log of changes to the gallery instead, oldest first.")
@click.option("--rename", nargs=2, metavar="OLD NEW", help="Change a name first. The person_id stays.")
@config_option
@data_option
def command(
    as_json: bool, audit: bool, rename: tuple[str, str] | None, config_file: Path | None, data: Path | None
) -> None:
    """List the enrolled people: person_id, day of enrolment, photos and name."""
    import json
    from dataclasses import asdict

    from faceocc_stream.cli._files import existing_database
    from faceocc_stream.settings.config import load_config
    from faceocc_stream.store.gallery import Gallery

    folder = load_config(config_file, {"data": data}).data
    rows: list[tuple[dict[str, object], str]] = []
    if rename or has_database(folder):
        with existing_database(folder) as connection:
            gallery = Gallery(connection)
            if rename:
                gallery.rename(gallery.find(rename[0]).person_id, rename[1])
            if audit:
                rows = [
                    (asdict(one), f"{one.time}  {one.person_id}  {one.action:13}  {one.actor}")
                    for one in gallery.audit()
                ]
            else:
                rows = [
                    (
                        asdict(one),
                        f"{one.person_id}  {one.enrolled[:10]}  {count(len(one.photos), 'photo'):>10}  {one.name}",
                    )
                    for one in gallery.people()
                ]
    for fields, line in rows:
        click.echo(json.dumps(fields, ensure_ascii=False) if as_json else line)
    if not rows:
        click.echo(f"Nobody is enrolled in {folder}. `faceocc enroll` adds people.", err=True)
