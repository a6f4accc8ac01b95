"""What a server's error means: wait, change the request, or stop."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from likeus.core.errors import InputError, RunStopped
from likeus.proxies.llm.backends.calls import Fault, Reply

LONGEST_CAUSE = 300
NO_SYSTEM_ROLE = re.compile(
    r"system (?:role|message|prompt)s? (?:is |are )?not (?:support|allow)|roles must alternate"
    r"|not support (?:the |a )?.?system|developer instruction is not enabled",
    re.I,
)
_NO_MONEY = re.compile(
    r"insufficient[_ ](quota|credits|balance)|credit balance|billing_hard|API usage limits"
    r"|spend(?:ing)?[_ ]limit|key limit exceeded",
    re.I,
)
_TOO_LARGE = re.compile(r"request too large", re.I)
_FILTERED = re.compile(
    r"content_filter|content_policy|content management policy|invalid_prompt|flagged"
    r"|request blocked: ",
    re.I,
)
_OUT_OF_TOKENS = re.compile(r"output limit was reached", re.I)
_ABOUT_THE_KEY = re.compile(r"api.?key|credential|authenticat", re.I)
_WAIT = re.compile(r"(?:again in|retry (?:in|after)) ((?:[\d.]+ ?[a-z]+ ?)+)", re.I)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|milli|s|m|h|d)", re.I)
_SECONDS = {"ms": 1e-3, "milli": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}


def failure(status: int, headers: Mapping[str, str], body: str, key_name: str) -> Exception | Reply:
    """What an error response, without the key in it, comes to. Some are replies in disguise."""
    message, codes, inner = _explanation(body)
    cause = f"the server answered {status}: {message}"
    said, began = f"{codes} {message}", status == 200
    if began and inner:
        # OpenRouter has sent its 200 by the time that the provider behind it fails.
        status, cause = inner, f"the server answered 200 with error {inner}: {message}"
    if _NO_MONEY.search(said) or (status == 402 and "retry-after" not in headers):
        return RunStopped(f"the account's quota is used up or its spend limit reached ({cause})")
    if status in (200, 400, 403, 422) and _FILTERED.search(said):
        return Reply(message, "refused", input_tokens=0, output_tokens=0)
    if status == 400 and _OUT_OF_TOKENS.search(message):
        return Reply(finish="cut off")
    if status == 401 or (status == 403 and _ABOUT_THE_KEY.search(said) and "logprobs" not in said):
        return InputError(f"the API key was not accepted; check {key_name} ({cause})")
    if status == 404 or 300 <= status < 400:
        return InputError(f"check the model's name and --base-url ({cause})")
    if status in (400, 403, 422) or NO_SYSTEM_ROLE.search(message):
        return Fault(f"{cause} {codes}".strip(), rejected=True, status=status)
    passing = status in (200, 402, 408, 409, 429) or status >= 500
    if not passing or _TOO_LARGE.search(message) or headers.get("x-should-retry") == "false":
        return RunStopped(f"trying again cannot help ({cause})")
    billed = status in (408, 504) or (began and status != 429)
    return Fault(cause, wait=_wait(headers, message), status=status, billed=billed)


def _explanation(body: str) -> tuple[str, str, int | None]:
    """The message, the codes beside it, and any status among them.

    The error may be an object, a string or a web page.
    """
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        error = re.sub(r"<[^<>]*>", " ", body[:10_000])
    if isinstance(error, list) and error:
        error = error[0]
    with suppress(LookupError, TypeError):
        error = error["choices"][0]["error"] or error
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    codes, status = "", None
    if isinstance(error, dict):
        named = [str(error[name]) for name in ("param", "code", "type") if error.get(name)]
        with suppress(LookupError, TypeError):
            named.append(str(error["details"]["error_code"]))
        codes = f"[{', '.join(named)}]" if named else ""
        status = next((int(code) for code in named if re.fullmatch(r"[45]\d\d", code)), None)
        # OpenRouter keeps the provider's own words, and what its filter flagged, apart.
        more = error["metadata"] if isinstance(error.get("metadata"), dict) else {}
        notes = [more.get("raw"), "flagged_input" in more and "(flagged)"]
        error = " ".join(map(str, filter(None, [error.get("message") or error, *notes])))
    return printable(str(error)) or "no reason given", printable(codes), status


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
