import os
from pathlib import Path

import pytest
from hypothesis import settings

from likeus.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets. CI must have it; elsewhere the test is skipped."""
    folder = os.environ.get("LIKEUS_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder)
    reason = "LIKEUS_DATA does not name a folder of real data sets"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIKEUS_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(capsys):
    """Run the command in this process; gives its exit status, output and error output."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
