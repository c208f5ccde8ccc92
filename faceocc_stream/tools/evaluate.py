"""Measures, on labelled clips, whom each `false_match_rate` would name, and whom it would call unknown."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from faceocc_stream.errors import FaceoccError
from faceocc_stream.identify.features import Encoder
from faceocc_stream.identify.verdict import Change, Verdict, Weighing
from faceocc_stream.parallel import Advance
from faceocc_stream.settings.options import Recognition
from faceocc_stream.store.changes import Changes
from faceocc_stream.tools.scan import Clip, Remark, Scanner

RATES = (0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05)


@dataclass(frozen=True)
class Trial:
    """One clip of one person, or of strangers, and the looks that counted for each of its tracks."""

    path: Path
    person: str | None
    tracks: list[list[Weighing]]

    def changes(self, rate: float) -> list[list[Change]]:
        """What each track would have been told at this setting."""
        verdicts = ((Verdict(rate), track) for track in self.tracks)
        return [
            [one for look in track for one in verdict.weigh(*look)] + verdict.close() for verdict, track in verdicts
        ]

    def names(self, rate: float) -> list[set[str]]:
        return [{one.match.person for one in track if one.kind == "recognized"} for track in self.changes(rate)]

    def unknown(self, rate: float) -> int:
        return sum(one.kind == "unknown" for track in self.changes(rate) for one in track)


@dataclass(frozen=True)
class Tally:
    """The enrolled are counted by clip, and strangers by track."""

    named: int
    missed: int
    wrong: int
    called_unknown: int
    strangers_named: int
    strangers_told: int
    strangers: int


def tally(trials: list[Trial], rate: float) -> Tally:
    own, others = [trial for trial in trials if trial.person], [trial for trial in trials if not trial.person]
    enrolled = [(trial.person, set[str]().union(*trial.names(rate))) for trial in own]
    strangers = [names for trial in others for names in trial.names(rate)]
    named, missed = sum(heard == {person} for person, heard in enrolled), sum(not heard for _, heard in enrolled)
    alarms, told = sum(bool(trial.unknown(rate)) for trial in own), sum(trial.unknown(rate) for trial in others)
    return Tally(named, missed, len(own) - named - missed, alarms, sum(map(bool, strangers)), told, len(strangers))


class Evaluator(Scanner):
    """A scanner that makes a `Trial` of each clip.

    It names nobody, so that every track goes on being looked at. One pass then tells what every setting would do.
    """

    def __init__(self, recognition: Recognition, gallery: Changes, encoder: Encoder | None = None) -> None:
        super().__init__(recognition.model_copy(update={"false_match_rate": -1.0}), gallery, encoder)

    def trial(self, labelled: tuple[str | None, Clip], advance: Advance) -> Trial:
        person, clip = labelled
        tracks: dict[str, list[Weighing]] = defaultdict(list)
        for one in self.stream(clip, advance, lambda track, weighing: tracks[track].append(weighing)):
            if isinstance(one, Remark) and one.fatal:
                raise FaceoccError(one.text)
        return Trial(clip.path, person, list(tracks.values()))


def plot(trials: list[Trial], setting: float, path: Path) -> None:
    """Draw the share of enrolled people named, and of strangers, against the setting."""
    import numpy as np
    from matplotlib.figure import Figure

    rates = np.geomspace(min(setting, 1e-4), max(setting, 0.1), 80)
    tallies = [tally(trials, rate) for rate in rates]
    clips, strangers = max(1, sum(bool(trial.person) for trial in trials)), max(1, tallies[0].strangers)
    figure = Figure((7, 6), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    above.semilogx(rates, [100 * one.named / clips for one in tallies], label="named")
    above.semilogx(rates, [100 * one.wrong / clips for one in tallies], label="given a wrong name")
    above.semilogx(rates, [100 * one.called_unknown / clips for one in tallies], label="called unknown")
    above.set(ylabel="Clips of enrolled people, %", ylim=(-3, 103))
    below.semilogx(rates, [100 * one.strangers_named / strangers for one in tallies], label="named", color="C3")
    below.semilogx(rates, 100 * rates, label="promised", color="grey", linestyle=":")
    below.set(xlabel="false_match_rate", ylabel=f"Strangers' tracks ({tallies[0].strangers}), %")
    for axes in (above, below):
        axes.axvline(setting, color="black", linewidth=0.8, label="your setting")
        axes.legend()
    figure.savefig(path, format="png")
