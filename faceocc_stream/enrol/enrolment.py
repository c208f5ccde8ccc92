"""Puts examined files into the gallery, and keeps out what would harm it. The command line and the console share it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from faceocc_stream.enrol.examine import SAME_PICTURE, Examiner, Finding
from faceocc_stream.enrol.quality import signature
from faceocc_stream.enrol.result import Result
from faceocc_stream.faces import Floats
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.store.gallery import Gallery, Portrait

CLEAR_MATCH = 1e-5
"""A photo clearly shows someone where a stranger's would match them as well with less than this chance."""
PLAINLY_NOT, COMMON = 0.01, 0.7
"""A photo plainly shows someone else where the person's own would match so badly with less than the first chance,
and a stranger would match as well with more than the second."""
VOTERS = 24
"""How many of a new person's files, at most, decide whom they mostly show."""


class Enrolment:
    def __init__(self, gallery: Gallery, examiner: Examiner) -> None:
        self._gallery = gallery
        self._examiner = examiner
        self._recogniser = Recogniser(examiner.encoder)
        self._revision = 0

    def add_people(self, people: Iterable[tuple[str, list[Finding]]], *, force: bool = False) -> Iterator[Result]:
        """Enrol each name from its findings.

        A file that is unlike the rest of its person's waits until everyone else is in. So Bob's photo in Ada's folder
        is refused as Bob's, and does not get Bob's own photos refused as Ada's.
        """
        waiting = []
        for name, findings in people:
            odd = [self._is_odd(finding, findings) for finding in findings]
            waiting.append((name, [finding for finding, wait in zip(findings, odd, strict=True) if wait]))
            yield from self.add(name, [one for one, wait in zip(findings, odd, strict=True) if not wait], force=force)
        for name, findings in waiting:
            yield from self.add(name, findings, force=force)

    def add(self, name: str, findings: Sequence[Finding], *, force: bool = False) -> list[Result]:
        """Enrol one person, under a clean name and in one transaction."""
        signatures = []
        if any(finding.portraits for finding in findings):
            self._revision = self._gallery.sync(self._recogniser, self._examiner.encoder, self._revision)
            signatures = [signature(crop) for crop in self._gallery.crops(name)]
        refusals = [self._refusal(name, finding, signatures, force) for finding in findings]
        fit = [
            finding for finding, refusal in zip(findings, refusals, strict=True) if finding.portraits and not refusal
        ]
        own = self._recogniser.features_of(name) if signatures else self._majority(fit)
        results, accepted = [], []
        for finding, refusal in zip(findings, refusals, strict=True):
            new = _unseen(finding, signatures)
            if not (refusal or force) and any(not own or self._plainly_not(one, own) for one in new):
                reason = (
                    f"the face is plainly not the one in {name}'s other photos"
                    if own
                    else f"{name}'s files show different people, and none in most of them: take out the wrong ones"
                )
                refusal = Result(name, finding.source, "refused", reason=reason, forcible=True)
            if not refusal:
                accepted += new
                signatures += [signature(portrait.crop) for portrait in new]
            results.append(refusal or Result(name, finding.source, "added" if new else "unchanged", len(new)))
        if accepted:
            self._gallery.add(name, accepted, self._examiner.encoder.name)
        return results

    def _refusal(self, name: str, finding: Finding, signatures: list[Floats], force: bool) -> Result | None:
        """For a file that is unfit, or that shows someone else who is enrolled."""
        new = _unseen(finding, signatures)
        if (force or not new) and finding.portraits:
            return None
        if finding.refusal:
            return Result(name, finding.source, "refused", reason=finding.refusal, forcible=bool(new))
        if other := self._someone_else(name, new):
            reason = f"it shows {other}, who is already enrolled, rather than {name}"
            return Result(name, finding.source, "refused", reason=reason, resembles=other, forcible=True)
        return None

    def _majority(self, findings: Sequence[Finding]) -> list[Floats]:
        """The features of the face that most of a new person's files show, if there is one."""
        voters = [finding.portraits[0] for finding in findings[:: max(1, -(-len(findings) // VOTERS))]]
        for leader in voters:
            group = [one.features for one in voters if one is leader or not self._plainly_not(one, [leader.features])]
            if 2 * len(group) > len(voters):
                return group
        return []

    def _plainly_not(self, portrait: Portrait, own: list[Floats]) -> bool:
        if self._examiner.encoder.kind == "pixels":  # they cannot tell another day from another person
            return False
        match = self._examiner.compare(portrait, own)
        return match.false_alarm < PLAINLY_NOT and match.false_match > COMMON

    def _someone_else(self, name: str, portraits: Sequence[Portrait]) -> str | None:
        for portrait in portraits:
            if (owner := self._gallery.owner_of(portrait.digest)) and owner != name:
                return owner
            match = self._recogniser.compare(portrait.features, portrait.clarity, portrait.turn)
            if match.person_id and match.person != name and match.false_match < CLEAR_MATCH:
                return match.person
        return None

    def _is_odd(self, finding: Finding, findings: Sequence[Finding]) -> bool:
        sample = findings[:: -(-len(findings) // 8)]
        others = [other.portraits[0].features for other in sample if other.portraits and other is not finding]
        if not (finding.portraits and others):
            return False
        return self._examiner.compare(finding.portraits[0], others).false_match >= CLEAR_MATCH


def _unseen(finding: Finding, signatures: list[Floats]) -> list[Portrait]:
    """Those of a file's portraits that are no copy of one with these signatures."""
    known = np.array(signatures)
    return [one for one in finding.portraits if not signatures or (known @ signature(one.crop)).max() < SAME_PICTURE]
