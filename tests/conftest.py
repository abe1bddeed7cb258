from pathlib import Path

import pytest
from hypothesis import settings

from alight.config import Config
from alight.perception.models import load_detector

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """So that no test writes a flight log, or drops one, where the user keeps theirs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_STATE_HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp("own")))
        yield


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the development sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def detector():
    return load_detector(Config(threads=1))
