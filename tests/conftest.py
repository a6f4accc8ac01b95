import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from likeus.cli.main import main
from likeus.core.errors import InputError, RunStopped, import_extra
from likeus.core.registry import registry
from likeus.games import Game
from likeus.text.models import ENTAILMENT, SENTENCE_ENCODER

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# With so many libraries loaded, Python would spend much of the run looking for garbage in them.
gc.set_threshold(100_000)


def lacking(reason):
    """CI must have all that the tests need. Elsewhere the test is skipped."""
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets."""
    folder = os.environ.get("LIKEUS_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder)
    return lacking("LIKEUS_DATA does not name a folder of real data sets")


@pytest.fixture(scope="session")
def text_models():
    """For tests of what only the pretrained text models can do."""
    try:
        import_extra("onnxruntime", "text")
        import_extra("safetensors", "text")
        for model in (SENTENCE_ENCODER, ENTAILMENT):
            model.tokenizer(1)
    except (InputError, RunStopped) as error:
        lacking(str(error))


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    """Workers share only its data sets, some of which take long to parse."""
    cache, base = tmp_path_factory.mktemp("cache"), tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ and os.name != "nt":
        (shared := base.parent / "data").mkdir(exist_ok=True)
        (cache / "data").symlink_to(shared)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIKEUS_CACHE", str(cache))
        yield


@pytest.fixture
def cli(capsys):
    """Run the command in this process; gives its exit status, output and error output."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def pytest_collection_modifyitems(items):
    """The manual's pages take longest, so they go first and no worker ends on one alone."""
    items.sort(key=lambda item: item.path.name != "test_docs.py")


def pytest_generate_tests(metafunc):
    """`any_game` is the name and parameters of each built-in game, and of some harder variants."""
    if "any_game" not in metafunc.fixturenames:
        return
    tasks = registry().tasks
    games = {name: (name, {}) for name in tasks.summaries if issubclass(tasks[name], Game)}
    own = Path(__file__).parent / "games" / "rules"
    games |= {
        "sanctions": ("public-goods", {"group_size": 3, "punishment": 3, "reward": 1}),
        "answered": ("ultimatum", {"response": "answer"}),
        "revised": ("lottery-contest", {"revision": 0.5}),
        "poker": (str(own / "poker.efg"), {}),
        "declared": (f"{own / 'sabotage.py'}:Sabotage", {}),
    }
    metafunc.parametrize("any_game", games.values(), ids=games)
