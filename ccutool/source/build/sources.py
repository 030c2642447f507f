"""What a user gives to be built."""

from collections.abc import Sequence
from typing import NamedTuple

DEFAULT_ARCH = 2201


class Sources(NamedTuple):
    """The user's files, with the `-I` and `-D` options for them."""

    files: Sequence[str]
    includes: Sequence[str] = ()
    defines: Sequence[str] = ()
    arch: int = DEFAULT_ARCH  # of the AI Cores
