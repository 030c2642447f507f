"""The `buffers` key of a scenario, and the options that fill them with data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ccutool.core import limits
from ccutool.core.errors import CcuToolError, located
from ccutool.core.spelling import choose, unknown
from ccutool.core.tables import mapping, table
from ccutool.core.values import integer, native
from ccutool.core.wording import byte_size, quote
from ccutool.formats.enums import DTYPE, ELEMENT_BYTES
from ccutool.sim.engine.program import Pointer, named, pointer
from ccutool.sim.memory.guarded import LARGEST, Memory

PATTERNS = ("rank", "index", "random")


class BufferSpec(NamedTuple):
    """A declared buffer's size in bytes, dtype and initial values."""

    size: int
    dtype: int
    init: Any


@dataclass
class Options:
    """What a run needs beyond its scenario."""

    file: str | None = None
    trace: bool = False
    data: bool = False
    inputs: Mapping[str, Any] = field(default_factory=dict)  # arrays, or paths of .npy files
    steps: bool = False  # describe each CCU step, with its operands resolved
    files_read: list[str] = field(default_factory=list)  # a scenario adds those that it names


def sized_dtype(value: object) -> int:
    if (dtype := DTYPE.parse(value)) not in ELEMENT_BYTES:
        raise CcuToolError(f"the dtype {quote(value)} has no known size")
    return dtype


def _is_number(value: object) -> bool:
    return isinstance(native(value), int | float) and not isinstance(value, bool)


def _spec(value: object) -> BufferSpec:
    given = table(
        value if isinstance(value, Mapping) else {"size": value},
        "a buffer",
        ("size", "count", "dtype", "init"),
    )
    dtype = sized_dtype(given.get("dtype", "uint8"))
    element, init = ELEMENT_BYTES[dtype], native(given.get("init"))
    if ("size" in given) == ("count" in given):
        raise CcuToolError("give its size in bytes or its count of elements, one of the two")
    size = (
        integer(given["size"], "size", 0, LARGEST)
        if "size" in given
        else element * integer(given["count"], "count", 0, LARGEST // element)
    )
    if size % element:
        raise CcuToolError(f"{size} bytes are not a whole number of {DTYPE.name(dtype)} elements")
    if isinstance(init, str):
        init = choose(init, "init pattern", PATTERNS)
    elif isinstance(init, list):
        if len(init) != size // element or not all(map(_is_number, init)):
            raise CcuToolError(f"as a list, init must hold {size // element} numbers")
    elif init is not None and not _is_number(init):
        raise CcuToolError(f"init must be a number, a list or a pattern, not {quote(init)}")
    return BufferSpec(size, dtype, init)


class Buffers:
    """The buffers that every rank has, at the same addresses."""

    def __init__(self, value: object, options: Options, copies: int = 1) -> None:
        declared = mapping(value, "buffers")
        if len(declared) > limits.BUFFERS:
            raise CcuToolError(f"more than the limit of {limits.BUFFERS} buffers")
        self.specs: dict[str, BufferSpec] = {}
        for name, item in declared.items():
            with located(f"buffer {quote(name)}"):
                if pointer(name, "a buffer's name") != Pointer(name, 0):
                    raise CcuToolError("a name is letters, digits and underscores")
                self.specs[name] = _spec(item)
        self.with_data = options.data or bool(options.inputs)
        self._copies = copies
        self._inputs = {self.name(name, "input"): item for name, item in options.inputs.items()}
        self.layout = self._memory()
        total = copies * sum(spec.size for spec in self.specs.values())
        if self.with_data and not self.specs:
            raise CcuToolError("data needs named buffers: declare them under `buffers`")
        if self.with_data and total > limits.DATA_BYTES:
            limit = byte_size(limits.DATA_BYTES)
            raise CcuToolError(
                f"the buffers hold {byte_size(total)} in all; with data the limit is {limit}"
            )

    def name(self, text: str, key: str) -> str:
        if (found := named(text, self.specs)) is None:
            raise unknown("buffer", text, self.specs)
        return found

    def pointer(self, text: str, key: str) -> Pointer:
        name, offset = pointer(text, key)
        if name is None and self.with_data:
            raise CcuToolError(f"with data, {key} must name a buffer, not an address")
        return Pointer(name and self.name(name, key), offset)

    def _memory(self, rank: int | None = None) -> Memory:
        memory = Memory()
        for name, spec in self.specs.items():
            memory.alloc(
                name,
                spec.size,
                rank=rank,
                dtype=spec.dtype,
                init=0 if name in self._inputs else spec.init,
            )
        return memory

    def memories(self) -> list[Memory]:
        memories = [self._memory(rank) for rank in range(self._copies)]
        if self.with_data:
            from ccutool.sim.memory import data

            data.fill(memories, self._inputs)
        return memories

    def arrays(self, memories: list[Memory], by_rank: bool) -> dict[str, Any]:
        if not self.with_data:
            return {}
        from ccutool.sim.memory import data

        return {name: rows if by_rank else rows[0] for name, rows in data.collect(memories).items()}


class Scope(NamedTuple):
    """What the names in a program's lines can refer to."""

    buffers: Buffers
    groups: Sequence[str] = ()
    version: int | None = None  # of messages, where the scenario fixes it
