"""Redraw the README's picture from two plots of the demo's report."""

import base64
import re
import tempfile
from pathlib import Path

import likeus

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "images" / "demo.svg"
PLOTS = {"games-left-out-of-the-fit": "New games", "dictator": "A known game, and new people"}
GAP = HEADING = 30


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        likeus.demo(folder)
        page = Path(folder, "report.html").read_text(encoding="utf-8")
    links = dict(re.findall(r'download="([^"]+)\.svg" href="[^,]+,([^"]+)"', page))
    parts, width, height = [], -GAP, 0
    for name, heading in PLOTS.items():
        svg = base64.b64decode(links[name]).decode()
        # Pixels need no more than one decimal.
        svg = re.sub(r"(\d\.\d)\d{3,}", r"\1", svg)
        size = re.findall(r'width="(\d+)" height="(\d+)"', svg)[0]
        parts.append(f'<text x="{width + GAP + 5}" y="20" font-size="16">{heading}</text>')
        parts.append(f'<g transform="translate({width + GAP},{HEADING})">{svg}</g>')
        width, height = width + GAP + int(size[0]), max(height, HEADING + int(size[1]))
    whole = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" '
        'font-family="Helvetica, Arial, sans-serif">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(parts)}</svg>'
    )
    PICTURE.parent.mkdir(exist_ok=True)
    PICTURE.write_text(whole, encoding="utf-8")


if __name__ == "__main__":
    main()
