from pathlib import Path

import click

from faceocc_stream.cli._files import count, existing_database
from faceocc_stream.cli._options import config_option, data_option
from faceocc_stream.errors import FaceoccError


@click.command("backup")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@config_option
@data_option
def command(file: Path, force: bool, config_file: Path | None, data: Path | None) -> None:
    """Save the gallery and the journal to FILE. The daemon can keep running.

    The file holds faces: only its owner can read it. Tokens, keys and snapshots are left out. So are damaged
    events, and then the exit status is 3.
    """
    from faceocc_stream.settings.config import load_config
    from faceocc_stream.store.backup import back_up, open_backup
    from faceocc_stream.store.database import FILE_NAME
    from faceocc_stream.store.gallery import Gallery

    folder = load_config(config_file, {"data": data}).data
    if file.is_dir() or not file.parent.is_dir():
        raise FaceoccError(f"cannot write {file}: give the name of a file in a folder that exists")
    if file.name.startswith(FILE_NAME) and file.parent.resolve() == folder.resolve():
        raise FaceoccError(f"{file} is too near the name of the database itself: choose another")
    if file.exists() and not force:
        raise FaceoccError(f"{file} exists: choose another name, or add --force to replace it")
    with existing_database(folder) as connection:
        damaged = back_up(connection, file)
    with open_backup(file) as backup:
        people = count(len(Gallery(backup).people()), "person", "people")
    click.echo(f"Saved {people} and the journal to {click.format_filename(file)} ({file.stat().st_size / 1e6:.1f} MB).")
    if damaged:
        click.echo(f"Warning: {count(damaged, 'damaged event')} of the journal could not be saved.", err=True)
        raise click.exceptions.Exit(3)
