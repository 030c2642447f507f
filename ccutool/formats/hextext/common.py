"""What the readers of hex text share."""

import re
from collections.abc import Iterable

from ccutool.core import limits
from ccutool.core.errors import CcuToolError

Lines = Iterable[tuple[int, str]]
HEX = "[0-9a-f]"
DATE = re.compile(r"\d{4}-\d\d-\d\d")


def bad_line(line: int, cause: str) -> CcuToolError:
    return CcuToolError(cause, f"line {line}")


def mostly_hex(line: str) -> bool:
    """True if a line is mostly hex digits, so is data (perhaps damaged) and not a title."""
    body = re.sub(r"0x|[\s,:]", "", line.partition("|")[0])
    return len(body) >= 12 and len(re.findall(HEX, body)) >= 0.85 * len(body) and "0" in body


def check_size(size: int) -> None:
    if size > limits.HEX_BYTES:
        limit = limits.HEX_BYTES // limits.MIB
        raise CcuToolError(f"hex text may stand for {limit} MiB at most; give the binary file")
