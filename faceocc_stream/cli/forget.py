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
    from faceocc_stream.store.erasure import empty_log
    from faceocc_stream.store.gallery import Gallery, NotFound

    with existing_database(load_config(config_file, {"data": data}).data) as connection:
        gallery = Gallery(connection)
        try:
            person = gallery.find(name)
        except NotFound:
            empty_log(connection)  # finishes an earlier attempt that was cut short
            raise
        gallery.forget(person.person_id)
    click.echo(f"Forgot {person.name} ({person.person_id}) and erased {count(len(person.photos), 'photo')}.")
