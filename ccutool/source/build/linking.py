"""Links objects, with a stand-in for each name that nobody defines.

A stand-in is zeroed storage. That serves for data, vtables and thread-locals. A function's
cannot be executed, so calling it faults, and cpp/host/signals.cc reports the call.
"""

import ctypes
import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ccutool.source.build.toolchain import BuildError, Toolchain

_LINKING = ("-no-pie", "-Wl,--gc-sections")  # unused code is dropped, and needs no stand-ins
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )([^'\n]+)")
_CALL_RELOCATIONS = ("R_X86_64_PLT32", "R_AARCH64_CALL26", "R_AARCH64_JUMP26")
# The compiler's own weak names, such as a thread-local's initialiser, may well stay null.
_COMPILERS_NAMES = ("__", "_ITM_", "_ZTH", "_ZGTt")
_DATA_BYTES, _THREAD_LOCAL_BYTES = 1 << 16, 1 << 12


def _output(toolchain: Toolchain, *command: object) -> str:
    return os.fsdecode(toolchain.run(command))


def _weak_calls(toolchain: Toolchain, objects: Sequence[Path]) -> set[str]:
    """Return the weak functions that are called and that nobody defines.

    The vendor declares many functions weak, and a linker says nothing of those. One whose address
    the program takes stays null, since the program may be asking whether it exists.
    """
    symbols = _output(toolchain, "nm", "--extern-only", "--portability", "--no-sort", *objects)
    weak = set(re.findall(r"(?m)^(\S+) w", symbols))
    weak -= set(re.findall(r"(?m)^(\S+) [^Uwv]", symbols)) if weak else set()
    libc = ctypes.CDLL(None)
    weak = {name for name in weak if not (name.startswith(_COMPILERS_NAMES) or hasattr(libc, name))}
    if not weak:
        return weak
    names = "|".join(map(re.escape, weak))
    users = [path for path in objects if re.search(os.fsencode(names), path.read_bytes())]
    relocations = _output(toolchain, "readelf", "--relocs", "--wide", *users)
    uses = re.findall(rf" (R_\w+) +0+ ({names}) ", relocations)
    return weak - {name for kind, name in uses if kind not in _CALL_RELOCATIONS}


def _thread_locals(toolchain: Toolchain, objects: Sequence[Path]) -> set[str]:
    table = _output(toolchain, "nm", "--undefined-only", "--format=sysv", *objects)
    return set(re.findall(r"(?m)^([^\s|]+) *\|.*\| +TLS\|", table))


def _stand_ins(names: Collection[str], thread_locals: Collection[str]) -> str:
    """Return the assembly text that defines the names."""

    def storage(name: str, size: int) -> str:
        return f'.weak "{name}"\n"{name}": .zero {size}'

    plain = [storage(name, _DATA_BYTES) for name in names if name not in thread_locals]
    own = [storage(name, _THREAD_LOCAL_BYTES) for name in names if name in thread_locals]
    lines = [
        '.section .note.GNU-stack,"",%progbits',
        ".bss",
        ".balign 64",
        storage("ccutool_stand_ins_begin", 64),
        *plain,
        storage("ccutool_stand_ins_end", 64),
        '.section .tbss,"awT",%nobits',
        ".balign 64",
        *own,
    ]
    return "\n".join(lines) + "\n"


def link(toolchain: Toolchain, objects: Sequence[Path]) -> Path:
    """Return the program, in the scratch folder. Of two weak definitions, the earlier is taken."""
    program = toolchain.scratch / "program"
    missing = _weak_calls(toolchain, objects)
    try:
        toolchain.compile(*objects, *_LINKING, "-Wl,--no-demangle", "-o", program)
    except BuildError as failure:
        # Any other cause fails the second link too, which words it with readable names.
        missing |= set(_UNDEFINED.findall(failure.output))
    else:
        if not missing:
            return program
    stand_ins = toolchain.scratch / "stand_ins.s"
    text = _stand_ins(sorted(missing), _thread_locals(toolchain, objects))
    stand_ins.write_bytes(os.fsencode(text))
    toolchain.compile(*objects, stand_ins, *_LINKING, "-o", program)
    return program
