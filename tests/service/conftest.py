import shutil

import pytest

from tests.servers import faceocc, make_clip, make_vigil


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
