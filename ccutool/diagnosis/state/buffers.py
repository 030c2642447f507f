"""Computes advice from the sizes in a line: of HCCL_BUFFSIZE, or of a device's memory."""

import re
from collections.abc import Mapping
from contextlib import suppress

from ccutool.core.errors import CcuToolError
from ccutool.core.limits import MIB
from ccutool.core.thresholds import MEMORY_OF_OTHERS
from ccutool.formats.dumps.window import SharedExperts
from ccutool.logs.events import Event
from ccutool.rules.buffsize import MoeShape, setting_on_950

_ARGUMENT = re.compile(r"\b(\w+) ?= ?(\d{1,7}),", re.A)
_SIZE = re.compile(r"(\d{1,12}(?:\.\d+)?) ([bkmg])\w+")
_OF_A_950 = re.compile(r"\+ ?ep_?worldsize ?\* ?1024|aivnum ?\* ?status_size|count_offset")


def _shape(text: str, chip: str, printed: int) -> MoeShape | None:
    """Return the MoE shape in the line, if our formula gives the same size as the line prints."""
    given = {name: int(value) for name, value in _ARGUMENT.findall(text)}
    for algorithm in ("fullmesh", "fullmesh_v2"):
        with suppress(KeyError, CcuToolError):
            ranks, shared = given["epworldsize"], SharedExperts(given.get("sharedexpertnum", 0))
            shape = MoeShape(
                chip,
                given["maxbs"],
                given["h"],
                ranks,
                ranks * given["localmoeexpertnum"],
                given["k"],
                shared,
                algorithm,
            )
            if shape.needed_mb == printed:
                return shape
    return None


def is_held_by_others(values: Mapping[str, str]) -> bool:
    """True if much of a full device's memory is neither free nor in the framework's pool."""
    sizes = [_SIZE.fullmatch(values.get(key, "").lower()) for key in ("capacity", "held", "free")]
    in_bytes: list[float] = [
        float(size[1]) * 1024 ** "bkmg".index(size[2]) for size in sizes if size
    ]
    if len(in_bytes) < len(sizes):
        return False
    capacity, held, free = in_bytes
    return capacity - held - free > MEMORY_OF_OTHERS * capacity


def buffer_advice(event: Event) -> dict[str, str]:
    """Return values for the advice: the setting to use and, if known, the largest batch."""
    if (printed := event.number("expected")) is None:
        return {}
    text = event.text.lower()
    is_950 = _OF_A_950.search(text) is not None
    values = (
        {"setting": str(setting_on_950(printed * MIB - 1)), "more": "more than is needed"}
        if is_950
        else {"setting": str(printed)}
    )
    # On a 950 the line's second figure may be the setting or the space that it gives.
    shape = None if is_950 else _shape(text, "a3", printed)
    batch = shape and shape.largest_batch(event.number("found") or 0)
    return values | ({"batch": str(batch)} if batch else {})
