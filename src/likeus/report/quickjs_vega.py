"""Vega in QuickJS, for machines that limit a process's address space, as many clusters do.

vl-convert runs Vega in V8, which reserves 64 GiB as it starts and aborts the process if it cannot.
"""

import json
import mmap
import sys
import threading
from functools import cache
from typing import Any

import vl_convert

from likeus.core.errors import RunStopped
from likeus.report.lettering import text_width

V8_RESERVES = 66 << 30
_BROWSER = """
globalThis.window = globalThis;
globalThis.setTimeout = globalThis.setInterval = () => 0;
globalThis.clearTimeout = globalThis.clearInterval = () => {};
globalThis.console = {log() {}, info() {}, warn() {}, error() {}};
globalThis.structuredClone = value => value && JSON.parse(JSON.stringify(value));
"""
_DRAW = """
import {vega as Vega, vegaLite as Lite} from "https://cdn.jsdelivr.net/npm/vega-embed@VERSION/+esm.js";
Vega.textMetrics.width = (item, text) =>
    Math.round(textWidth(String(text).trim(), Vega.fontSize(item)));
globalThis.draw = async spec => {
    globalThis.svg = globalThis.fault = null;
    try {
        const parsed = Vega.parse(Lite.compile(JSON.parse(spec)).spec);
        globalThis.svg = await new Vega.View(parsed, {renderer: "none"}).toSVG();
    } catch (error) {
        globalThis.fault = String(error);
    }
};
"""
_OWN = threading.local()
"""A QuickJS context serves only the thread that made it."""


class NoRenderer(RunStopped):
    """Neither engine can draw."""


@cache
def needed() -> bool:
    if sys.platform != "linux":
        return False
    try:
        mmap.mmap(-1, V8_RESERVES, flags=mmap.MAP_PRIVATE, prot=0).close()
    except (OSError, OverflowError):
        return True
    return False


def vegalite_to_svg(spec: dict[str, Any]) -> str:
    if not hasattr(_OWN, "context"):
        _OWN.context = _context()
    if (context := _OWN.context) is None:
        raise NoRenderer(
            "Plots cannot be drawn under this machine's limit on address space. Raise it to 70 GB, "
            "as with `ulimit -v unlimited`, or draw them elsewhere."
        )
    context.get("draw")(json.dumps(spec))
    while context.execute_pending_job():
        pass
    # Python cannot read a string that JavaScript built by joining, so it crosses as JSON.
    svg, fault = json.loads(context.eval("JSON.stringify([svg, fault])"))
    if svg is None:
        raise NoRenderer(f"Under the limit on address space, Vega failed: {fault}")
    return str(svg)


def _context() -> Any:
    try:
        import quickjs

        context = quickjs.Context()
        context.add_callable("textWidth", text_width)
        context.eval(_BROWSER)
        # The address only names vl-convert's own copy of Vega. Nothing is fetched.
        snippet = _DRAW.replace("VERSION", vl_convert.get_vega_embed_version())
        context.eval(vl_convert.javascript_bundle(snippet))
    except KeyboardInterrupt:
        raise
    except BaseException:  # A panic in vl-convert's Rust is no `Exception`.
        return None
    return context
