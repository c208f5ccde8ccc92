import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from faceocc_stream.cli import use_one_thread

use_one_thread()

import pytest
from hypothesis import settings

from faceocc_stream.demo import orl as orl_faces
from faceocc_stream.demo import stage
from tests import fetch_models

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def lacking(message):
    """Skip the test, or fail it in CI, where everything must be at hand."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(message)


def need(program, how_to_get_it):
    return shutil.which(program) or lacking(f"{program} is missing: {how_to_get_it}")


@pytest.fixture(scope="session")
def orl():
    """The ORL faces (AT&T Laboratories Cambridge), by person from 1 to 40."""
    return {person: orl_faces.photos(person) for person in range(1, 41)}


@pytest.fixture(scope="session")
def shared():
    return SHARED if (SHARED / "data").is_dir() else pytest.skip("the research data in ../shared is absent")


@pytest.fixture(scope="session")
def models():
    folder = fetch_models.find() or lacking("YuNet and SFace are missing: run `make models`")
    os.environ["FACEOCC_MODELS"] = str(folder)
    return folder


@dataclass(frozen=True)
class Cast:
    people: Path
    clip: Path
    names: tuple[str, ...]


@pytest.fixture(scope="session")
def cast(orl, tmp_path_factory):
    """Two people to enrol, and a clip in which other photos of them, and then a stranger, cross in the open."""
    folder, people = tmp_path_factory.mktemp("cast"), {"Ada": orl[5], "Bob": orl[21]}
    stage.write_gallery(folder / "people", {name: photos[1:5] for name, photos in people.items()})
    stage.record(folder / "door.mp4", stage.walk([*(photos[0] for photos in people.values()), orl[30][0]]))
    return Cast(folder / "people", folder / "door.mp4", tuple(people))
