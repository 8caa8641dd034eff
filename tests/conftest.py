import os
import tempfile
from pathlib import Path

os.environ["QT_QPA_PLATFORM"] = "offscreen"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["NUMBA_CACHE_DIR"] = str(Path(__file__).parent.parent / ".pytest_cache" / "kernels")
_home = tempfile.TemporaryDirectory()
os.environ["RAILAPP_HOME"] = _home.name

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from railapp.project import Project  # noqa: E402
from tests.support import TINY_SURROGATE, girder  # noqa: E402

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("RAILAPP_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def simulated():
    """A project with a coupled crossing."""
    return Project(study=girder()).run("crossing")


@pytest.fixture(scope="session")
def trained(simulated):
    """The same project with a small trained surrogate and a prediction."""
    study = simulated.study.changed(surrogate=TINY_SURROGATE, prediction={"train": "ICE-2-cars", "speed_kmh": 93})
    return simulated.with_study(study).run("surrogate").run("prediction")
