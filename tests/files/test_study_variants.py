import unicodedata

import pytest

from likeus.core.errors import InputError
from likeus.files.study import read_study

STUDY = '[[tasks]]\nname = "dictator"\n[[conditions]]\nname = "café noir"\nstakes = 10\n'


@pytest.mark.parametrize(
    "text",
    [
        unicodedata.normalize("NFD", STUDY),
        STUDY.replace(" ", "\xa0"),
        STUDY.replace("\n", "\r"),
        f"```toml\n{STUDY}```\n",
    ],
)
def test_a_copied_study_reads_as_the_clean_one(text, tmp_path):
    (tmp_path / "study.toml").write_bytes(text.encode())
    assert read_study(tmp_path / "study.toml").rulebook.task("dictator", "café noir").stakes == 10


def test_curly_quotes_are_named(tmp_path):
    (tmp_path / "study.toml").write_bytes("[[tasks]]\nname = \u201cdictator\u201d".encode())
    with pytest.raises(InputError, match=r"line 2.*straight quotes"):
        read_study(tmp_path / "study.toml")
