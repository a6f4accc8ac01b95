"""The live scorecard: `likeus score` on the answers so far, in a process of its own."""

import asyncio
import json
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from likeus.core import columns
from likeus.core.words import counted
from likeus.files.tables import write_table
from likeus.lab import export
from likeus.lab.lab import Lab
from likeus.lab.plan import OWN
from likeus.lab.store import Store
from likeus.report.scorecard import without_advice

FALLBACK = "uniform"
PAUSE_SECONDS = 10
LONGEST_SECONDS = 900


class LiveScorecard:
    """Runs only while the researcher looks, and only when there are new answers."""

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        # Scoring a language model again and again would spend money unasked.
        costly = lab.plan.programs[OWN].proxy.calls_model
        self.proxy = "population" if costly else lab.plan.proxy
        self._running: asyncio.Task[None] | None = None
        self.forget()

    def forget(self) -> None:
        """Drop the report, since it may rest on someone who has been deleted."""
        self.stop()
        self.report: str | None = None
        self._error: str | None = None
        self._answers, self._finished = 0, 0.0

    def stop(self) -> None:
        if self._running is not None:
            self._running.cancel()
            self._running = None

    def refresh(self) -> dict[str, Any]:
        answers = self.lab.store.moves.count_human_answers()
        due = time.time() - self._finished > PAUSE_SECONDS
        if self._running is None and answers != self._answers and due:
            self._running = asyncio.create_task(self._score(answers))
        return {
            "proxy": self.proxy,
            "ready": self.report is not None,
            "running": self._running is not None,
            "answers": counted(self._answers, "answer"),
            "finished": self._finished,
            "error": self._error,
        }

    async def _score(self, answers: int) -> None:
        try:
            with tempfile.TemporaryDirectory() as folder:
                table, page = Path(folder, "answers so far.parquet"), Path(folder, "report.html")
                # A thread cannot be cancelled, and must not write once someone is deleted.
                rows = await asyncio.to_thread(self._answers_so_far)
                write_table(rows, table)
                arguments = [str(table), f"--report={page}", "--no-advice", *self._baseline(rows)]
                arguments.append(f"--study={self._study_file(Path(folder))}")
                self._error = await self._command(arguments, self.proxy)
                # A stand-in may need more people than have come, but people can still be plotted.
                if self._error is not None and self.proxy != FALLBACK:
                    await self._command(arguments, FALLBACK)
                if page.exists():
                    self.report = page.read_text(encoding="utf-8")
        except Exception as error:
            self._error = f"{type(error).__name__}: {error}"
        self._running, self._answers, self._finished = None, answers, time.time()

    def _study_file(self, folder: Path) -> Path:
        if isinstance(source := self.lab.plan.source, Path):
            return source
        file = folder / "study.json"
        file.write_text(json.dumps(source, default=os.fspath), encoding="utf-8")
        return file

    def _answers_so_far(self) -> pl.DataFrame:
        with Store.reading(self.lab.store.path, self.lab.plan.fingerprint) as store:
            rows = export.decisions(self.lab.plan, store)
        return rows.filter(pl.col("source") == columns.HUMAN)

    def _baseline(self, rows: pl.DataFrame) -> list[str]:
        """Where each person meets every condition, the rows' order does not show the first."""
        answered = set(rows["condition"]) if "condition" in rows.columns else set()
        conditions = self.lab.plan.study.rulebook.conditions
        return [f"--baseline={name}" for _, name in conditions if name in answered][:1]

    async def _command(self, arguments: list[str], proxy: str) -> str | None:
        """What went wrong, if anything did."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "likeus", "score", *arguments, "--proxy", proxy),
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            with suppress(AttributeError, OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, 10)
            _, said = await asyncio.wait_for(process.communicate(), LONGEST_SECONDS)
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        if process.returncode == 0:
            return None
        last = said.decode(errors="replace").strip().rpartition("\n")[2]
        return without_advice(last.removeprefix("error: ")) or "Scoring stopped."
