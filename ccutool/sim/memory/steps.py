"""The steps of a `memory` scenario: allocations, accesses, names and launch checks."""

from dataclasses import KW_ONLY
from typing import Annotated, Any

from ccutool.core.codes import Code
from ccutool.core.findings import Record
from ccutool.core.spelling import choose, suggestion
from ccutool.core.values import U64
from ccutool.core.wording import quote
from ccutool.formats.names import NameTable
from ccutool.sim.cores.topology import MODES, launch_refusal
from ccutool.sim.engine.actor import Actor
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.program import Line, Pointer, named, pointer
from ccutool.sim.engine.run import Run
from ccutool.sim.memory.accesses import RangeCall
from ccutool.sim.memory.guarded import LARGEST, Buffer, Memory

_MOST_ARGUMENTS = 32
_ARGUMENT_KINDS = ("tensor", "tensorlist", "workspace", "tiling")
_CORE_TYPES = ("mix", "aic", "aiv")

AnyPointer = Annotated[Pointer, pointer]


class Host(Actor):
    """The only actor of a `memory` scenario, with its buffers, names and kernel mode."""

    def __init__(self, run: Run, arch: int) -> None:
        super().__init__("host")
        self.run, self.arch, self.mode = run, arch, "mix"
        self.memory, self.names = Memory(), NameTable()
        self.argument_kinds: dict[str, Record] = {}
        self.was_one_to_one = False
        self.origins: dict[Buffer, Line | None] = {}
        self.expressions: list[str | None] = []

    def error(self, code: Code, text: str, **details: Any) -> None:
        self.run.error(code, self, text, **details)

    def buffer(self, name: str) -> Buffer | None:
        buffers = self.memory.buffers
        if (found := named(name, buffers)) is None:
            self.error(
                Code.UNKNOWN_BUFFER,
                f"no buffer is called {quote(name)}; {suggestion(name, buffers)}",
            )
        return None if found is None else buffers[found]

    def address(self, at: Pointer) -> int | None:
        if at.name is None or (at.name.lower() == "null" and at.name not in self.memory.buffers):
            return at.offset
        if at.name in self.names.values and at.name not in self.memory.buffers:
            return (self.names.values[at.name] + at.offset) & U64
        buffer = self.buffer(at.name)
        return buffer.address + at.offset if buffer else None


class Alloc(Call, word="alloc"):
    """Allocates a named buffer."""

    name: str
    size: int

    def run(self, host: Host) -> None:
        if 0 <= self.size <= LARGEST:
            host.origins[host.memory.alloc(self.name, self.size)] = host.line
        else:
            host.error(Code.BAD_ALLOC, f"the size must be from 0 to {LARGEST}", found=self.size)


class Free(Call, word="free"):
    """Frees the buffer that starts at a pointer."""

    pointer: AnyPointer

    def run(self, host: Host) -> None:
        if (address := host.address(self.pointer)) is None:
            return
        name = named(self.pointer.name or "", host.memory.buffers)
        own = host.memory.buffers[name] if name else host.memory.containing(address)
        if own and own.live and own.address == address:
            own.live = False
        elif own and not own.live:
            host.error(Code.BAD_FREE, f"{own.name} is freed twice")
        else:
            what = f"offset {address - own.address} of {own.name}" if own else f"{address:#x}"
            host.error(Code.BAD_FREE, f"{what} is not the start of a buffer")


class HostRead(RangeCall, word="read"):
    """Reads a range of a buffer, checking its bounds."""

    buffer: str  # any name: one that was never allocated is a finding
    _: KW_ONLY
    core: str = "host"

    def run(self, host: Host) -> None:
        host.name = self.core
        if buffer := host.buffer(self.buffer):
            self.perform(host.run, host, buffer, self.offset)
        host.name = "host"


class HostWrite(HostRead, word="write"):
    """Writes a range of a buffer, checking its bounds."""

    writes = True


class Name(Call, word="name"):
    """Gives an address a name."""

    name: str
    pointer: AnyPointer

    def run(self, host: Host) -> None:
        if (address := host.address(self.pointer)) is not None:
            host.names.add(self.name, address)


class Exp(Call, word="exp"):
    """Records an address as an expression of the names given so far."""

    pointer: AnyPointer

    def run(self, host: Host) -> None:
        address = host.address(self.pointer)
        host.expressions.append(None if address is None else host.names.describe(address))


class GetName(Call, word="get_name"):
    """Returns the address that has a name."""

    name: str

    def run(self, host: Host) -> None:
        values = host.names.values
        if self.name in values:
            host.run.value(host, hex(values[self.name]))
        else:
            host.error(
                Code.UNKNOWN_BUFFER,
                f"no argument is called {quote(self.name)}; {suggestion(self.name, values)}",
            )


class SetArgInfo(Call, word="set_arg_info"):
    """Records a kernel argument's kind and addresses."""

    name: str
    kind: Annotated[str, lambda text, key, scope: choose(text, key, _ARGUMENT_KINDS)]
    pointers: tuple[AnyPointer, ...]

    def run(self, host: Host) -> None:
        addresses = [address for address in map(host.address, self.pointers) if address is not None]
        if len(self.pointers) != 1 and self.kind != "tensorlist":
            host.error(
                Code.BAD_ARGUMENT, f"a {self.kind} has one address; only a tensorlist has several"
            )
        else:
            host.argument_kinds[self.name] = {
                "kind": self.kind,
                "addresses": list(map(hex, addresses)),
            }


class GetArgInfo(Call, word="get_arg_info"):
    """Returns what `set_arg_info` recorded for an argument."""

    name: str

    def run(self, host: Host) -> None:
        if self.name in host.argument_kinds:
            host.run.value(host, host.argument_kinds[self.name])
        else:
            host.error(
                Code.UNKNOWN_BUFFER,
                f"no kind is set for {quote(self.name)}; "
                f"{suggestion(self.name, host.argument_kinds)}",
            )


class UserSize(Call, word="user_size"):
    """Returns the bytes from a pointer to the end of its buffer, or 0 if it is in none."""

    pointer: AnyPointer

    def run(self, host: Host) -> None:
        if (address := host.address(self.pointer)) is not None:
            buffer = host.memory.containing(address)
            host.run.value(host, buffer.address + buffer.size - address if buffer else 0)


def _mode(text: str, key: str, scope: object) -> str:
    by_value = dict(zip("0123", MODES, strict=True))
    return choose(by_value.get(text, text), "mode", MODES)


class KernelMode(Call, word="kernel_mode"):
    """Sets the kernel mode that later launches are checked in."""

    mode: Annotated[str, _mode]

    def run(self, host: Host) -> None:
        host.mode = self.mode
        if self.mode == "mix" and host.was_one_to_one:
            text = (
                "after mix-1-1, the vendor's simulator leaves the task ratio at 1; here it is 2 "
                "again"
            )
            host.run.warn(Code.VENDOR_QUIRK, host, text)
        host.was_one_to_one |= self.mode == "mix-1-1"


class CoreType(Call, word="core_type"):
    """Returns the name of a core type's number."""

    type: int

    def run(self, host: Host) -> None:
        if 0 <= self.type < len(_CORE_TYPES):
            host.run.value(host, _CORE_TYPES[self.type])
        else:
            host.error(Code.BAD_ARGUMENT, "the core type is 0 (mix), 1 (AIC) or 2 (AIV)")


class CheckLaunch(Call, word="launch"):
    """Checks a launch's block count and arguments, without running anything."""

    blocks: int
    arguments: tuple[AnyPointer, ...]

    def run(self, host: Host) -> None:
        if refusal := launch_refusal(host.arch, host.mode, self.blocks):
            host.error(Code.LAUNCH_LIMIT, refusal)
        elif len(self.arguments) > _MOST_ARGUMENTS:
            host.error(
                Code.LAUNCH_LIMIT,
                f"a launch takes at most {_MOST_ARGUMENTS} arguments, not {len(self.arguments)}",
            )
        for number, argument in enumerate(self.arguments[:_MOST_ARGUMENTS], 1):
            address = host.address(argument)
            if address is not None and not host.memory.containing(address):
                host.error(Code.UNKNOWN_BUFFER, f"argument {number} is in no live buffer")
