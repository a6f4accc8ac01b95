"""What commands do about the language models that they used."""

from collections.abc import Iterable, Mapping
from typing import Any

from likeus.core.arguments import listed
from likeus.core.errors import warn
from likeus.files.atomic import PathLike
from likeus.proxies.llm.manifest import faults_in, records_of, write_manifest
from likeus.proxies.llm.run import Run


def model_files(options: Mapping[str, Any]) -> list[object]:
    """The inputs among the options, which no output may replace."""
    files = [prompt for prompt in listed(options.get("prompt")) if "{question}" not in str(prompt)]
    return [options.get("personas"), options.get("cache"), *files]


def account_for(run: Run, outputs: Iterable[PathLike | None], **facts: object) -> None:
    """Warn of the models' faults, and put a manifest beside each output that was written."""
    if not (records := records_of(run)):
        return
    for fault in faults_in(records):
        warn(fault)
    for output in filter(None, outputs):
        write_manifest(output, records, **facts)
