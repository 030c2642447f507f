"""A simulation's actors as rows of marks, as wide as the terminal."""

from textwrap import wrap

from rich.text import Text

from ccutool.cli.views.page import QUIET, Page, styled
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.run import Span, actor_names

_MOST_TRACKS = 8
_NARROWEST, _WIDEST_LABEL, _MARGINS = 16, 36, 8
# Where steps share a cell, the mark that comes first here is shown.
_MARKS = {
    "!": "blocked for good",
    ">": "writes to a peer",
    "<": "reads from a peer",
    "=": "moves locally",
    "n": "signals",
    "w": "takes a flag",
    "#": "runs",
    ".": "waits",
    " ": "",
}
_RANK_OF_MARK = {mark: rank for rank, mark in enumerate(_MARKS)}


def _bar(spans: list[Span], end: int, width: int) -> str:
    cells = [" "] * width
    for span in spans:
        acts_from = (span.end - 1) * width // end
        for cell in range(span.start * width // end, max(acts_from + 1, span.end * width // end)):
            if span.blocked:
                mark = "!"
            elif cell >= acts_from:
                mark = span.mark
            else:
                mark = "."
            cells[cell] = min(cells[cell], mark, key=_RANK_OF_MARK.__getitem__)
    return "".join(cells)


def _last_step(spans: list[Span]) -> str:
    return " ".join(word for word in spans[-1].name.split() if "=" not in word)


def _wrapped(label: str) -> Text:
    """Return a label in short lines. They break only at spaces, so no FILE:LINE is ever cut."""
    lines = wrap(label, _WIDEST_LABEL, break_long_words=False, break_on_hyphens=False)
    return Text("\n").join(map(styled, lines))


def _column_width(labels: list[Text]) -> int:
    return max(len(line) for label in labels for line in label.plain.split("\n"))


def add_timeline(page: Page, spans: list[Span], shows_all: bool) -> None:
    """Add the timeline. Actors of one kind, step count and last step share a row."""
    tracks: dict[Actor, list[Span]] = {}
    for span in spans:
        if span.actor.in_timeline or span.blocked:
            tracks.setdefault(span.actor, []).append(span)
    if len(tracks) < 2:
        return
    alike: dict[tuple[str, int, str], list[Actor]] = {}
    for actor, own in tracks.items():
        kind = actor.name.rstrip("0123456789")
        alike.setdefault((kind, len(own), _last_step(own)), []).append(actor)
    shown = list(alike.items())[: None if shows_all else _MOST_TRACKS]
    names = [_wrapped(actor_names(actors)) for _, actors in shown]
    lasts = [_wrapped(key[2]) for key, _ in shown]
    labels = _column_width(names) + _column_width([*lasts, Text("last step")])
    end, width = max(span.end for span in spans), max(page.width - labels - _MARGINS, _NARROWEST)
    bars = [_bar(tracks[actors[0]], end, width) for _, actors in shown]
    used = set("".join(bars)) - {" "}
    legend = ", ".join(f"{mark} {meaning}" for mark, meaning in _MARKS.items() if mark in used)
    page.heading(f"Timeline ({legend})")
    # A space would let the table wrap a bar.
    cells = [styled(f"|{bar.replace(' ', '_')}|", QUIET) for bar in bars]
    page.table(["who", "order", "last step"], zip(names, cells, lasts, strict=True), indent=2)
    if len(shown) < len(alike):
        page.line(f"{len(alike) - len(shown)} more tracks: --limit 0 shows all.", indent=2)
