"""Prints an area as the server's queue dump, in the named form."""

from collections.abc import Iterable, Iterator

from ccutool.formats.enums import ALLTOALLV, BARRIER
from ccutool.formats.queue.area import Area
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message
from ccutool.logs import bodies
from ccutool.logs.dumps import ROWS

_TAG = "[AICPU_ORDER_DFX]"
_IN_HEX = ("send", "recv", "tiling", "valid")


def _message(msg: Message) -> str:
    printed = bodies.PRINTED_V1 if msg.version else bodies.PRINTED_V0
    pairs = [f"version:{msg.version}", f"msgType:{msg.type}", f"prepareType:{msg.type}"]
    pairs += [
        f"{name}:{getattr(msg, key):{'#x' if key in _IN_HEX else 'd'}}"
        for name, key in printed.items()
    ]
    return ",".join(pairs) + ("." if msg.version else ",")


def _listed(values: Iterable[int]) -> str:
    return "".join(f"{value}," for value in values)


def _ext(extension: Ext) -> str:
    lists = zip(bodies.PRINTED_ARRAYS, extension.arrays, strict=True)
    head = f"rankSize:{extension.ranks},valid:{extension.valid},xorCheck:{extension.xor},"
    return head + " ".join(f"{name}:{_listed(array)}" for name, array in lists)


def dump_lines(area: Area, address: int) -> Iterator[str]:
    """Yield the bodies of the dump's lines. As on a device, a slot of no known type is left out."""
    yield f"********* msgArea {address:#x} start print **********"
    for (queue, slot), (msg, _) in area.messages.items():
        if 1 <= msg.type <= BARRIER:
            index = f"{queue}/{slot}" if area.multi_queue else slot
            yield f"{_TAG}[Msg] SendMsg[{index}]: {_message(msg)}"
        if msg.type == ALLTOALLV and slot in area.exts:
            yield f"{_TAG}[MsgExt] MsgExt[{slot}]: {_ext(area.exts[slot][0])}"
    if not area.multi_queue:
        for name, (attribute, _) in ROWS.items():
            tag = "" if name.startswith("api") else f"{_TAG}[Counter] "
            yield f"{tag}{name}: {_listed(getattr(area, attribute))}"
        total, types = area.snapshot_total or 0, area.snapshots or []
        yield f"apiSnapshots({total - len(types) + 1}-{total}): {_listed(types)}"
    yield f"********* msgArea {address:#x} end print **********"


def rejection_lines(msg: Message) -> list[str]:
    """Return the lines that the server prints for a message with a bad checksum."""
    pairs = _message(msg)[:-1].replace(":", " ").replace(",", ", ")
    return [
        f"{_TAG}[Msg] Rcv src msg: Msg[{pairs}]",
        f"Data is modified, modified_xor:{msg.computed_xor}, origin_xor:{msg.xor}.",
    ]


def prefixed(body: str, pid: int, tick: int, level: str = "ERROR") -> str:
    """Return a device log line. Simulated time starts at the epoch, so that runs repeat exactly."""
    stamp = f"1970-01-01-00:00:00.{tick // 1000 % 1000:03}.{tick % 1000:03}"
    return (
        f"[{level}] ASCENDCKERNEL({pid},aicpu_scheduler):{stamp} [simulated.cc:1] [{pid}]{body}\n"
    )
