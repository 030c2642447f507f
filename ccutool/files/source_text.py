"""C++ files: what they are called, and their lines as a compiler numbers them."""

from contextlib import suppress
from pathlib import Path

CPP_SUFFIXES = (".cc", ".cpp", ".cxx", ".asc", ".h", ".hpp")
_LARGEST = 64 << 20  # a finding may be at a line of a log, which is not worth holding


def source_lines(file: str) -> list[str]:
    """Return a file's lines, or [] if it cannot be read."""
    with suppress(OSError):
        if Path(file).is_file() and Path(file).stat().st_size <= _LARGEST:
            lines = Path(file).read_bytes().splitlines()
            return [line.decode("utf-8-sig", "replace") for line in lines]
    return []
