"""Measures, on labelled clips, whom each `false_match_rate` would name."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from faceocc_stream.errors import FaceoccError
from faceocc_stream.identify.look import Look, Match, Matcher
from faceocc_stream.identify.verdict import DOUBT
from faceocc_stream.parallel import Advance
from faceocc_stream.tools.scan import Clip, Remark, Scanner

RATES = (0.0001, 0.0005, 0.001, 0.005, 0.01, 0.05)


class MatchCollector:
    """A matcher that keeps each track's matches, and lets none of them name anyone.

    Until a track is named, the setting has no effect on its looks. So one pass tells what every setting would do.
    """

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self._by_memory: dict[bytes, list[Match]] = {}
        self.tracks: list[list[Match]] = []

    def match(self, look: Look) -> Match:
        match = self._matcher.match(look)
        track = self._by_memory.pop(look.memory.tobytes(), [])
        if not track:
            self.tracks.append(track)
        track.append(match)
        self._by_memory[match.memory.tobytes()] = track
        return replace(match, false_match=max(match.false_match, DOUBT))


@dataclass(frozen=True)
class Trial:
    """One clip of one person, or of strangers, and for each of its tracks the least false-match chance by name."""

    path: Path
    person: str | None
    tracks: list[dict[str, float]]

    def names(self, rate: float) -> list[set[str]]:
        return [{name for name, chance in track.items() if chance <= rate} for track in self.tracks]


@dataclass(frozen=True)
class Tally:
    named: int
    missed: int
    wrong: int
    strangers_named: int
    strangers: int
    """Strangers are counted by track, and the enrolled by clip."""


def least_chances(track: Iterable[Match]) -> dict[str, float]:
    ranked = sorted(track, key=lambda match: -match.false_match)
    return {match.person: match.false_match for match in ranked if match.person_id}


def tally(trials: list[Trial], rate: float) -> Tally:
    enrolled = [(trial.person, set[str]().union(*trial.names(rate))) for trial in trials if trial.person]
    strangers = [names for trial in trials if not trial.person for names in trial.names(rate)]
    named, missed = sum(heard == {person} for person, heard in enrolled), sum(not heard for _, heard in enrolled)
    return Tally(named, missed, len(enrolled) - named - missed, sum(map(bool, strangers)), len(strangers))


class Evaluator(Scanner):
    """A scanner that makes a `Trial` of each clip."""

    @cached_property
    def _matcher(self) -> MatchCollector:
        return MatchCollector(super()._matcher)

    def trial(self, labelled: tuple[str | None, Clip], advance: Advance) -> Trial:
        person, clip = labelled
        self._matcher.tracks.clear()
        for one in self.stream(clip, advance):
            if isinstance(one, Remark) and one.fatal:
                raise FaceoccError(one.text)
        return Trial(clip.path, person, [least_chances(track) for track in self._matcher.tracks])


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
    above.set(ylabel="Clips of enrolled people, %", ylim=(-3, 103))
    below.semilogx(rates, [100 * one.strangers_named / strangers for one in tallies], label="named", color="C3")
    below.semilogx(rates, 100 * rates, label="promised", color="grey", linestyle=":")
    below.set(xlabel="false_match_rate", ylabel=f"Strangers' tracks ({tallies[0].strangers}), %")
    for axes in (above, below):
        axes.axvline(setting, color="black", linewidth=0.8, label="your setting")
        axes.legend()
    figure.savefig(path, format="png")
