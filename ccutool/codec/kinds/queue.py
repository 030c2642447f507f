"""Messages and HcclMsgExts, back to back."""

from collections.abc import Iterator
from dataclasses import replace

from ccutool.codec.format import Building, Format, Reading, cut_off, fixed_records
from ccutool.codec.items import Found, MessageRun
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Place, Record
from ccutool.core.spelling import choose
from ccutool.core.tables import required
from ccutool.core.values import integer
from ccutool.files.source import Source
from ccutool.formats.queue import ext, message
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import DAMAGED, MASK, READ, V0, Message, State
from ccutool.rules import checks

_BLOCK = 1 << 20
_CELL = message.SIZE
_IN_AREA = ("slot", "queue", "commit", "finished", "finalized", "send_name", "recv_name")


def _is_queue(head: bytes) -> bool:
    cells = range(0, min(len(head), 2 * ext.SIZE) - _CELL + 1, _CELL)
    return any(message.resembles_message(head, at) for at in cells) or (
        len(head) >= ext.SIZE and ext.is_trailer(head[ext.TRAILER_AT : ext.SIZE])
    )


def _ext_starts(buffer: bytearray, end: int) -> Iterator[int]:
    """Yield the offset of each HcclMsgExt, known by its last 64 bytes, which start with a 0."""
    types, taken, index = buffer[0:end:_CELL], 0, -1
    while (index := types.find(0, index + 1)) >= 0:
        at, start = index * _CELL, index * _CELL - ext.TRAILER_AT
        if start >= taken and ext.is_trailer(bytes(buffer[at : at + _CELL])):
            masks = (V0.read(buffer, "valid", cell) for cell in range(start, at, _CELL))
            if not any(mask in (MASK, READ) for mask in masks):
                yield start
                taken = at + _CELL


def read_queue(source: Source, reading: Reading) -> Iterator[Found | MessageRun]:
    """Messages, and unless the caller asked for messages alone, HcclMsgExts between them."""
    with_exts = reading.kind != "msg"
    buffer = bytearray(ext.SIZE + _BLOCK)
    view, held, base = memoryview(buffer), 0, source.position
    while True:
        count = source.fill(view[held : held + _BLOCK])
        filled, done = held + count, 0
        end = filled - filled % _CELL
        if with_exts:
            for start in _ext_starts(buffer, end):
                if start > done:
                    yield MessageRun(Place(source.name, base + done), view[done:start])
                yield Found(
                    "ext", Place(source.name, base + start), Ext.parse(buffer, start, reading.ranks)
                )
                done = start + ext.SIZE
        if (
            count == _BLOCK
            and with_exts
            and V0.read(buffer, "valid", end - _CELL) not in (MASK, READ)
        ):
            end = max(done, end - ext.TRAILER_AT)  # these may turn out to be an HcclMsgExt
        if end > done:
            yield MessageRun(Place(source.name, base + done), view[done:end])
        held, base = filled - end, base + end
        if count < _BLOCK:
            break
        buffer[:held] = buffer[end:filled]
    if held:
        raise cut_off(base, held, "a message", _CELL)


def read_exts(source: Source, reading: Reading) -> Iterator[Found]:
    for place, data in fixed_records(source, ext.SIZE, "an HcclMsgExt"):
        yield Found("ext", place, Ext.parse(data, 0, reading.ranks))


def _seal(values: Record, building: Building) -> int | None:
    """The `valid` word that the record's state stands for; None if it is empty."""
    state = State(choose(values.get("state", State.PENDING), "state", State))
    if state in DAMAGED:
        building.warnings.append(checks.resealed(f"A {state} record is sealed as a good one"))
    if "state" not in values or state in DAMAGED:
        return READ if integer(values.get("valid", 0), "valid") == READ else MASK
    return {State.PENDING: MASK, State.CONSUMED: READ}.get(state)


def _require_zeros(data: bytes) -> bytes:
    if any(data):
        raise CcuToolError("the state is empty, but not every field is 0")
    return data


def build_message(values: Record, building: Building) -> bytes:
    required(values, "type")
    msg = Message.from_values({key: values[key] for key in message.KEYS if key in values})
    kept = {key: getattr(msg, key) for key in ("valid", "xor") if building.raw and key in values}
    if len(kept) < 2:
        if (valid := _seal(values, building)) is None:
            return _require_zeros(replace(msg, valid=0, xor=0).pack())
        msg = replace(msg.sealed(valid), **kept)
    building.warnings.extend(found for found in checks.check_message(msg) if not found.is_error)
    return msg.pack()


def _build_ext(values: Record, building: Building) -> bytes:
    extension = Ext.from_values(values)
    if integer(values.get("ranks", extension.ranks), "ranks") != extension.ranks:
        raise CcuToolError(f"ranks is {values['ranks']}, but each list has {extension.ranks}")
    if building.raw and "valid" in values and "xor" in values:
        valid, stored = (integer(values[key], key) for key in ("valid", "xor"))
        return replace(extension, valid=valid, xor=stored).pack()
    if (seal := _seal(values, building)) is None:
        return _require_zeros(extension.pack())
    building.warnings.extend(checks.check_ext(extension))
    return extension.sealed(seal).pack()


def _build_call(values: Record, building: Building) -> bytes:
    """A message, and after it the HcclMsgExt of its lists, if it has any."""
    data = build_message(values, building)
    if values.keys().isdisjoint(ext.ARRAYS):
        return data
    lists = {name: values[name] for name in ("state", *ext.ARRAYS) if name in values}
    return data + _build_ext(lists, building)


MSG = Format(
    "msg",
    read_queue,
    checks.check_message,
    ("state", *message.KEYS, *ext.ARRAYS, *_IN_AREA),
    _build_call,
    _is_queue,
)
EXT = Format(
    "ext",
    read_exts,
    checks.check_ext,
    ("state", "ranks", *ext.ARRAYS, "valid", "xor", "slot"),
    _build_ext,
)
