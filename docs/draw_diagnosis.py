"""Prints diagnosis.svg, a picture of real output: `python docs/draw_diagnosis.py`."""

import os
import subprocess
import sys
from html import escape
from pathlib import Path

from rich.text import Text

ARGUMENTS = ["diagnose", "samples/timeouts.log"]
COLOURS = {"color(1)": "#ff7b72", "color(2)": "#7ee787", "color(3)": "#e3b341", "dim": "#8b949e"}
LINE_HEIGHT, WIDTH = 19, 720


def _span(text: Text) -> str:
    style = str(text.spans[0].style) if text.spans else ""
    colour = next((value for name, value in COLOURS.items() if name in style), "#e6edf3")
    weight = ' font-weight="bold"' if "bold" in style else ""
    return f'<tspan fill="{colour}"{weight}>{escape(text.plain)}</tspan>'


def picture() -> str:
    environment = os.environ | {
        "COLUMNS": "80",
        "FORCE_COLOR": "1",
        "NO_COLOR": "",
        "TERM": "xterm",
    }
    command = [sys.executable, "-m", "ccutool", *ARGUMENTS]
    output = subprocess.run(
        command,
        cwd=Path(__file__).parent.parent,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    ).stdout
    lines = [
        Text.from_ansi(line) for line in (f"$ ccutool {' '.join(ARGUMENTS)}", *output.splitlines())
    ]
    height = LINE_HEIGHT * (len(lines) + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="monospace" font-size="14">',
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="#0d1117"/>',
    ]
    for number, line in enumerate(lines, 1):
        pieces = line.divide(
            sorted({edge for span in line.spans for edge in (span.start, span.end)})
        )
        spans = "".join(_span(piece) for piece in pieces if piece.plain)
        parts.append(
            f'<text x="16" y="{LINE_HEIGHT * number + 4}" xml:space="preserve">{spans}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    sys.stdout.write(picture())
