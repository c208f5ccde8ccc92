import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from faceocc_stream.cli import use_one_thread

use_one_thread()

import pytest
from hypothesis import settings

from faceocc_stream.demo import stage
from faceocc_stream.media import orl as orl_faces
from harness import fetch_models
from harness.needs import SHARED, lacking
from harness.servers import faceocc, make_clip, make_vigil

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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


@pytest.fixture(scope="session")
def enrolled(cast, models, tmp_path_factory):
    """A data folder with the cast in it. Use a copy."""
    folder = tmp_path_factory.mktemp("enrolled")
    faceocc("enroll", "--data", folder, cast.people, check=True)
    return folder


@pytest.fixture
def data(enrolled, tmp_path):
    return shutil.copytree(enrolled, tmp_path / "data")


@pytest.fixture(scope="session")
def vigil(orl, tmp_path_factory):
    """Ada, standing there."""
    return make_vigil(tmp_path_factory.mktemp("vigil") / "vigil.mp4", orl[5][0])


@pytest.fixture(scope="session")
def pattern(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("pattern") / "pattern.mp4")
