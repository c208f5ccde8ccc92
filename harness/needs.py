"""Where the project and the research data are, and what happens when a program is missing."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"


def lacking(message):
    """Skip the test, or fail it in CI, where everything must be at hand."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(message)


def need(program, how_to_get_it):
    return shutil.which(program) or lacking(f"{program} is missing: {how_to_get_it}")
