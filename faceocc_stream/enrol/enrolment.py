"""Puts examined files into the gallery, and keeps out what would harm it. The command line and the console share it."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from faceocc_stream.enrol.examine import SAME_PICTURE, Examiner, Finding
from faceocc_stream.enrol.quality import signature
from faceocc_stream.enrol.result import Result
from faceocc_stream.identify.recogniser import Recogniser
from faceocc_stream.store.gallery import Gallery, Portrait

CLEAR_MATCH = 1e-5
"""A photo clearly shows someone where a stranger's would match them as well with less than this chance."""


class Enrolment:
    def __init__(self, gallery: Gallery, examiner: Examiner) -> None:
        self._gallery = gallery
        self._examiner = examiner
        self._recogniser = Recogniser(examiner.encoder, examiner.recognition)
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
        results, accepted = [], []
        for finding in findings:
            new = [
                portrait
                for portrait in finding.portraits
                if not signatures or (np.array(signatures) @ signature(portrait.crop)).max() < SAME_PICTURE
            ]
            if finding.refusal:
                results.append(Result(name, finding.source, "refused", reason=finding.refusal))
            elif not force and (other := self._someone_else(name, new)):
                reason = f"it shows {other}, who is already enrolled, rather than {name}"
                results.append(Result(name, finding.source, "refused", reason=reason, resembles=other))
            else:
                accepted += new
                signatures += [signature(portrait.crop) for portrait in new]
                results.append(Result(name, finding.source, "added" if new else "unchanged", len(new)))
        if accepted:
            self._gallery.add(name, accepted, self._examiner.encoder.name)
        return results

    def _someone_else(self, name: str, portraits: Sequence[Portrait]) -> str | None:
        for portrait in portraits:
            if (owner := self._gallery.owner_of(portrait.digest)) and owner != name:
                return owner
            match = self._recogniser.compare(portrait.features)
            if match.person_id and match.person != name and match.false_match < CLEAR_MATCH:
                return match.person
        return None

    def _is_odd(self, finding: Finding, findings: Sequence[Finding]) -> bool:
        sample = findings[:: -(-len(findings) // 8)]
        others = [other.portraits[0].features for other in sample if other.portraits and other is not finding]
        if not (finding.portraits and others):
            return False
        return not self._examiner.alike(finding.portraits[0].features, others, CLEAR_MATCH)
