"""What a server's error means: wait, change the request, or stop."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from likeus.core.errors import InputError, RunStopped
from likeus.proxies.llm.backends.calls import Fault

LONGEST_CAUSE = 300
_NO_MONEY = re.compile(r"insufficient[_ ](quota|credits|balance)|credit balance|billing_hard", re.I)
_TOO_LARGE = re.compile(r"request too large", re.I)
_FILTERED = re.compile(r"content_filter|content_policy|content management policy|invalid_prompt")
_WAIT = re.compile(r"(?:again in|retry (?:in|after)) ((?:[\d.]+ ?[a-z]+ ?)+)", re.I)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|s|m|h|d)", re.I)
_SECONDS = {"ms": 1e-3, "milli": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Filtered(Exception):
    """The server's content filter turned the prompt away, which counts as a refusal."""


def failure(status: int, headers: Mapping[str, str], body: str, key_name: str) -> Exception:
    """The exception for an error response, from which the key has already been removed."""
    message, codes = _explanation(body)
    cause = f"the server answered {status}: {message}"
    if status == 402 or _NO_MONEY.search(f"{codes} {message}"):
        return RunStopped(f"the account's quota is used up ({cause})")
    if status in (401, 403):
        return InputError(f"the API key was not accepted; check {key_name} ({cause})")
    if status == 404 or 300 <= status < 400:
        return InputError(f"check the model's name and --base-url ({cause})")
    if status in (400, 422):
        if _FILTERED.search(f"{codes} {message}"):
            return Filtered(message)
        return Fault(f"{cause} {codes}".strip(), rejected=True)
    passing = status in (408, 409, 429) or status >= 500 or status == 200
    if not passing or _TOO_LARGE.search(message) or headers.get("x-should-retry") == "false":
        return RunStopped(f"trying again cannot help ({cause})")
    return Fault(cause, wait=_wait(headers, message), billed=status in (200, 408, 504))


def _explanation(body: str) -> tuple[str, str]:
    """The message, and the codes beside it. The error may be an object, a string or a web page."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        error = re.sub(r"<[^<>]*>", " ", body[:10_000])
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    codes = ""
    if isinstance(error, dict):
        named = [str(error[name]) for name in ("param", "code", "type") if error.get(name)]
        codes = f"[{', '.join(named)}]" if named else ""
        error = error.get("message") or error
    return printable(str(error)) or "no reason given", printable(codes)


def printable(text: str) -> str:
    """A stranger's text as one short line that cannot steer a terminal."""
    return "".join(filter(str.isprintable, " ".join(text.split())))[:LONGEST_CAUSE]


def _wait(headers: Mapping[str, str], message: str) -> float | None:
    for name, unit in (("retry-after-ms", 1e-3), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", given := headers.get(name, "").strip()):
            return float(given) * unit
    try:
        until = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(until.timestamp() - time.time(), 0)
    except ValueError:
        pass
    if said := _WAIT.search(message):
        parts = _DURATION.findall(said[1])
        return sum(float(count) * _SECONDS[unit.lower()] for count, unit in parts) or None
    return None
