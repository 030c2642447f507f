"""Why a message or HcclMsgExt is torn or corrupt."""

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, error
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import DAMAGED, MASK, READ, Message, State


def checksum_gap(stored: int, computed: int) -> str:
    difference = stored ^ computed
    text = f"stored checksum {stored:#x}, computed {computed:#x}, XOR {difference:#x}"
    if difference.bit_count() == 1:
        text += f" (one flipped bit: bit {difference.bit_length() - 1} of some word)"
    return text


def damage(what: str, item: Message | Ext) -> Finding | None:
    """Return a finding that says why an item is torn or corrupt, or None if it is neither."""
    if item.state not in DAMAGED or item.valid is None or item.xor is None:
        return None
    reasons, expected, found = [], item.computed_xor, item.xor
    if item.valid not in (MASK, READ):
        reasons.append(f"valid is {item.valid:#x}, not {MASK:#x} or {READ:#x}")
    if found != expected:
        reasons.append(checksum_gap(found, expected))
    else:
        expected, found = MASK, item.valid
    text = f"{what} is {item.state}: {'; '.join(reasons)}"
    code = Code.TORN_MESSAGE if item.state == State.TORN else Code.CORRUPT_MESSAGE
    return error(code, text, expected=hex(expected), found=hex(found))
