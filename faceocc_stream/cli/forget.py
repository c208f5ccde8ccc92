from pathlib import Path

import click

from faceocc_stream.cli._files import count, existing_database
from faceocc_stream.cli._options import config_option, data_option


@click.command("forget")
@click.argument("name")
@config_option
@data_option
def command(name: str, config_file: Path | None, data: Path | None) -> None:
    """Erase a person, by name or person_id, for good.

    Their crops, features and snapshots are wiped from the files, and their events stay in the journal without them. A
    running daemon stops naming them. Backups still hold them, but `faceocc restore` will leave them out.
    """
    from faceocc_stream.settings.config import load_config
    from faceocc_stream.store import audit, erasure
    from faceocc_stream.store.gallery import Gallery, NotFound

    with existing_database(load_config(config_file, {"data": data}).data) as connection:
        gallery = Gallery(connection)
        former = gallery.former(name)
        try:
            person = gallery.find(name)
        except NotFound:
            if not former:
                erasure.empty_log(connection)  # an earlier attempt may have been cut short
                for person_id in audit.forgotten(connection)[-1:]:
                    erasure.wipe(connection, person_id)
                raise
        else:
            gallery.forget(person.person_id)
            click.echo(f"Forgot {person.name} ({person.person_id}) and erased {count(len(person.photos), 'photo')}.")
        for person_id in former:
            gallery.forget(person_id)
            click.echo(f"Forgot {person_id}, who was no longer in the gallery.")
