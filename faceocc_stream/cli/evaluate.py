from contextlib import closing
from pathlib import Path

import click

from faceocc_stream.cli._files import jobs_option, png_option, progress, read_gallery, require_paths, say
from faceocc_stream.cli._options import config_option, data_option
from faceocc_stream.errors import FaceoccError

STRANGERS = "strangers"


@click.command("evaluate")
@click.argument("folder", type=click.Path(path_type=Path))
@png_option("--plot", "faceocc-evaluation.png", "Where to draw the trade-off.")
@jobs_option
@config_option
@data_option
def command(folder: Path, picture: Path, jobs: int | None, config_file: Path | None, data: Path | None) -> None:
    """Check false_match_rate on your own clips.

    FOLDER holds a folder of clips for each enrolled person, named after them, in which nobody else appears; and a
    folder named `strangers`, of clips in which nobody enrolled appears. Do not use clips that people were enrolled
    from. Prints how many are named, missed, wrongly named and called unknown at several settings. Nothing is
    stored.
    """
    from faceocc_stream import models
    from faceocc_stream.parallel import cores, spread
    from faceocc_stream.settings.config import load_config
    from faceocc_stream.tools.evaluate import RATES, Evaluator, plot, tally
    from faceocc_stream.tools.scan import Clip

    require_paths((folder,))
    config = load_config(config_file, {"data": data})
    encoder = models.load_encoder(config.recognition)
    gallery = read_gallery(config.data, encoder)
    labelled = _labelled(folder, {person.name for person in gallery.people})
    jobs = min(len(labelled), jobs or cores())
    evaluator = Evaluator(config.recognition, gallery, encoder if jobs == 1 else None)
    clips = [(person, Clip(path, "evaluate")) for person, path in labelled]
    with progress("Evaluating", len(clips)) as bar, closing(spread(evaluator.trial, clips, jobs, bar.update)) as done:
        trials = list(done)

    setting = config.recognition.false_match_rate
    click.echo("false_match_rate   named  missed   wrong   strangers' tracks named   false alarms   strangers told")
    for rate in sorted({*RATES, setting}):
        one, mark = tally(trials, rate), "   <- your setting" * (rate == setting)
        strangers = f"{one.strangers_named} of {one.strangers}"
        alarms = f"{one.called_unknown:>15}{one.strangers_told:>17}"
        click.echo(f"{rate:>16g}{one.named:>8}{one.missed:>8}{one.wrong:>8}{strangers:>26}{alarms}{mark}")
    for trial in trials:
        heard = set[str]().union(*trial.names(setting))
        if wrong := sorted(heard - {trial.person}):
            say(f"Wrong: {trial.path} was named {', '.join(wrong)}", err=False)
        elif trial.person and not heard:
            say(f"Missed: {trial.path} ({'no match' if trial.tracks else 'no face seen well'})", err=False)
        if trial.person and trial.unknown(setting):
            say(f"False alarm: {trial.path} was called unknown", err=False)
    if tally(trials, setting).strangers < 3 / setting:
        click.echo(f"To confirm a rate of {setting:g} takes about {3 / setting:,.0f} strangers' tracks.")
    plot(trials, setting, picture)
    say(f"The trade-off is drawn in {picture}", err=False)


def _labelled(folder: Path, enrolled: set[str]) -> list[tuple[str | None, Path]]:
    from faceocc_stream.enrol.folders import people_in

    if not enrolled:
        raise FaceoccError("nobody is enrolled: is --data right?")
    people, loose = people_in(folder) if folder.is_dir() else ({}, [folder])
    if loose:
        raise FaceoccError(f"{loose[0]} has no label: put it in a folder named after its person, or `{STRANGERS}`")
    labelled: list[tuple[str | None, Path]] = []
    for name, paths in people.items():
        person = next((one for one in enrolled if one.casefold() == name.casefold()), None)
        if not person and name.casefold() != STRANGERS:
            raise FaceoccError(f"{name} is not enrolled: correct the folder's name, or move its clips to `{STRANGERS}`")
        labelled += [(person, path) for path in paths]
    if not labelled:
        raise FaceoccError(f"{folder} has no clips: make {folder / '<name>'}/ and {folder / STRANGERS}/")
    return labelled
