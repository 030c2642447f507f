"""What `simulate` and `run` share about a folder of message areas."""

import os
from collections.abc import Iterable

from ccutool.cli import terminal


def warn_of_leftovers(folder: str, written: Iterable[str]) -> None:
    """`written` has the paths within the folder that this run has written."""
    tops = {name.partition("/")[0] for name in written}
    old = sorted(n for n in set(os.listdir(folder)) - tops if n.startswith(("rank", "group-")))
    if old:
        text = f"{folder} also holds {old[0]} from before, which `diagnose` would read too"
        terminal.complain(text, "warning")
