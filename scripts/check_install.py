"""Check that likeus runs outside its checkout, from a built wheel and from a git URL.

Each is installed with its base requirements only, in an environment of its own. Needs uv.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = [sys.executable, "-m", "uv", "--quiet"]


def install(source: str, folder: Path) -> Path:
    subprocess.run([*UV, "venv", "--python", sys.executable, folder], check=True)
    lock = ["--constraint", ROOT / "requirements.lock"]
    subprocess.run([*UV, "pip", "install", "--python", folder, *lock, source], check=True)
    return folder / "bin" / "likeus"


def main() -> None:
    without_data = {name: value for name, value in os.environ.items() if name != "LIKEUS_DATA"}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([*UV, "build", "--wheel", "--out-dir", folder, ROOT], check=True)
        from_wheel = install(str(next(folder.glob("*.whl"))), folder / "wheel")
        from_git = install(f"git+{ROOT.as_uri()}", folder / "git")
        for command in (
            [from_wheel, "demo", "--out", "demo"],
            [from_git, "simulate", "dictator", "--proxy", "base-rate", "--out", "given.csv"],
        ):
            subprocess.run(command, cwd=folder, env=without_data, check=True)
        if "like people" not in (folder / "demo" / "report.html").read_text(encoding="utf-8"):
            sys.exit("The demo's report holds no verdict.")


if __name__ == "__main__":
    main()
