from pathlib import Path

import click

from faceocc_stream.cli._files import count
from faceocc_stream.cli._options import config_option, data_option
from faceocc_stream.errors import FaceoccError


@click.command("restore")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Go ahead even if people or photos enrolled since the backup are lost.")
@config_option
@data_option
def command(file: Path, force: bool, config_file: Path | None, data: Path | None) -> None:
    """Put the gallery back as FILE has it. The daemon can keep running.

    Whoever has been forgotten here since stays forgotten. The backup's events are taken only into an empty journal.
    Either way, events go on under a new epoch.
    """
    from faceocc_stream.settings.config import load_config
    from faceocc_stream.store.backup import open_backup, restore
    from faceocc_stream.store.database import FILE_NAME, opened
    from faceocc_stream.store.erasure import LIST_NAME
    from faceocc_stream.store.gallery import Gallery

    folder = load_config(config_file, {"data": data}).data
    if file.resolve() == (folder / FILE_NAME).resolve():
        raise FaceoccError(f"{file} is the database itself, not a backup")
    with open_backup(file) as backup, opened(folder) as connection:
        unlisted = not (folder / LIST_NAME).exists() and not Gallery(connection).revision()
        done = restore(connection, backup, may_drop=force)
    events = " and the journal." if done.journal else ". The journal keeps its own events."
    click.echo(f"Restored {count(done.people, 'person', 'people')}{events}")
    if done.forgotten:
        click.echo(f"Left out {count(done.forgotten, 'person', 'people')}, forgotten since the backup.")
    if done.dropped:
        names = ", ".join(sorted(person.name for person in done.dropped))
        click.echo(f"Removed, as the backup lacks them: {names}. Their events stay until you `faceocc forget` them.")
    if unlisted:
        click.echo(
            f"Warning: {folder} had no {LIST_NAME}, so anyone who was forgotten after this backup is enrolled again. "
            "If the old data folder has that file, copy it here and restore again.",
            err=True,
        )
