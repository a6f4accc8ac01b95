"""Set likeus up in .venv, and then run it or its tests. Needs only Python and pip.

python3 start.py demo     or any other likeus command
python3 start.py test     with any arguments for pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK = ROOT / "requirements.lock"


def install(target: str) -> None:
    """Install the project, unless this very version of its requirements is there already."""
    wanted = target.encode() + (ROOT / "pyproject.toml").read_bytes() + LOCK.read_bytes()
    stamp = VENV / f"installed-{hashlib.sha256(wanted).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing likeus in {VENV}. This happens once.", file=sys.stderr)
    if not PYTHON.exists():
        # Some systems ship Python without ensurepip, so the outer pip does the installing.
        venv.create(VENV, symlinks=os.name != "nt")
    pip = [sys.executable, "-m", "pip", "--python", str(PYTHON), "install", "--quiet"]
    if subprocess.call([*pip, "--constraint", LOCK.name, "pip", "--editable", target], cwd=ROOT):
        sys.exit("The install failed. It needs pip 22.3 or later, and a way to download packages.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python meets first
        sys.exit("likeus needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install(".[dev]")
        # Each worker takes a long run of neighbours, which share fixtures and compiled code.
        pytest = [PYTHON, "-m", "pytest", "-n", "auto", "--dist", "worksteal"]
        return subprocess.call([*pytest, *arguments[1:]], cwd=ROOT)
    install(".")
    return subprocess.call([PYTHON, "-m", "likeus", *arguments])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
