"""Links objects, with a stand-in for each name that nobody defines.

A stand-in is zeroed storage, which serves for data and thread-locals. A function's cannot be
executed, so calling it faults, and cpp/host/signals.cc reports the call. A vtable's slots point
at the vtable itself, with the same effect.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ccutool.source.build.toolchain import BuildError, Toolchain

# gold links a library three times as fast, and addr2line reads its output three times as fast.
LINKER = ("-fuse-ld=gold",) if shutil.which("ld.gold") else ()
CUBE_SUFFIX = ".cube"
SYMBOL_NAME = r"[^\s.$]\S*"  # not a local label, nor one of AArch64's marks, such as $x
_UNDEFINED = re.compile(r"undefined (?:reference to [`']|symbol: )([^'\n]+)")
_CALL_RELOCATIONS = ("R_X86_64_PLT32", "R_AARCH64_CALL26", "R_AARCH64_JUMP26")
_MADE_BY_THE_LINK = ("__start_", "__stop_", "_GLOBAL_OFFSET_TABLE_", "ccutool_stand_ins_")
_LIBRARIES_THREAD_LOCALS = ("__", "_ZSt")
_THREAD_LOCAL_INITIALISER = "_ZTH"
_VTABLE, _VTABLE_SLOTS = "_ZTV", 256
_DATA_BYTES, _THREAD_LOCAL_BYTES, _BYTES_IN_ALL = 1 << 16, 1 << 12, 1 << 26
_NO_EXECUTABLE_STACK = '.section .note.GNU-stack,"",%progbits'


def _output(toolchain: Toolchain, *command: object) -> str:
    return os.fsdecode(toolchain.run(command))


def _link_with(toolchain: Toolchain, inputs: Sequence[object], assembly: Sequence[str]) -> Path:
    source, program = toolchain.scratch / "stand_ins.s", toolchain.scratch / "program"
    source.write_bytes(os.fsencode("\n".join([_NO_EXECUTABLE_STACK, *assembly, ""])))
    toolchain.compile(*inputs, source, *LINKER, "-no-pie", "-o", program)
    return program


def _not_in_a_library(toolchain: Toolchain, names: Collection[str]) -> set[str]:
    """Return the names that a link of nothing but references to them finds undefined."""
    probe = [".data", ".globl main", "main:", *(f'.quad "{name}"' for name in names)]
    options = ["-Wl,--no-demangle", "-Wl,--warn-unresolved-symbols", "-Wl,--fatal-warnings"]
    try:
        _link_with(toolchain, options, probe)
    except BuildError as failure:
        return set(_UNDEFINED.findall(failure.output)) & set(names)
    return set()


def _address_taken(
    toolchain: Toolchain, objects: Sequence[Path], weak: Collection[str]
) -> set[str]:
    """Return the weak names whose address is taken: the program may ask whether they exist."""
    if not weak:
        return set()
    relocations = _output(toolchain, "readelf", "--relocs", "--wide", *objects)
    uses = re.findall(r" (R_\w+) +0{16} ([^.\s]\S*) ", relocations)
    return {name for kind, name in uses if name in weak and kind not in _CALL_RELOCATIONS}


def _undefined(toolchain: Toolchain, objects: Sequence[Path]) -> tuple[set[str], set[str]]:
    """Return the names that need a stand-in: the plain ones, and the thread-locals.

    The vendor declares many functions weak, and a linker would quietly make those null.
    """
    listing = ("nm", "--no-sort", "--print-file-name")
    wanted = _output(toolchain, *listing, "--undefined-only", "--format=sysv", *objects)
    defined = _output(toolchain, "nm", "--no-sort", "--defined-only", "-g", "-P", *objects)
    has = set(re.findall(r"(?m)^\S+", defined))
    plain, thread_locals, weak_users = set[str](), set[str](), dict[str, set[str]]()
    rows = re.findall(r"(?m)^(.+):([^\s|:]+) *\| *\| *(\w) *\| *(\w*)\|", wanted)
    for file, name, binding, kind in rows:
        if name not in has and not name.startswith(_MADE_BY_THE_LINK):
            (thread_locals if kind == "TLS" else plain).add(name)
            if binding != "U":
                weak_users.setdefault(name, set()).add(file)
    plain = _not_in_a_library(toolchain, plain)
    weak = plain & weak_users.keys()
    users = sorted({Path(file) for name in weak for file in weak_users[name]})
    own_thread_locals = {n for n in thread_locals if not n.startswith(_LIBRARIES_THREAD_LOCALS)}
    return plain - _address_taken(toolchain, users, weak), own_thread_locals


def _storage(name: str, size: int) -> str:
    return f'.balign 64\n.weak "{name}"\n"{name}": .zero {size}'


def _vtable(name: str) -> str:
    head = _storage(name, 16)  # the offset to the top, and the type
    return f'{head}\n.rept {_VTABLE_SLOTS}\n.quad "{name}"\n.endr'


def _renamed(toolchain: Toolchain, cube_copies: Sequence[Path]) -> Iterator[Path]:
    """Yield objects in which each name that any of them defines ends in CUBE_SUFFIX."""
    defined = _output(toolchain, "nm", "--no-sort", "--defined-only", "-P", *cube_copies)
    names = set(re.findall(rf"(?m)^({SYMBOL_NAME}) \S ", defined))
    table = toolchain.scratch / "cube_names"
    table.write_bytes(os.fsencode("".join(f"{name} {name}{CUBE_SUFFIX}\n" for name in names)))
    for number, path in enumerate(cube_copies):
        renamed = toolchain.scratch / f"cube{number}.o"
        toolchain.run([toolchain.objcopy(), f"--redefine-syms={table}", path, renamed])
        yield renamed


def link(toolchain: Toolchain, objects: Sequence[Path], cube_copies: Sequence[Path] = ()) -> Path:
    """Return the program, in the scratch folder. Of two weak definitions, the earlier is taken."""
    # Nothing refers to a kernel's cube copy: a launch finds it by its name.
    options = [] if cube_copies else ["-Wl,--gc-sections"]
    objects = [*objects, *(_renamed(toolchain, cube_copies) if cube_copies else ())]
    missing, thread_locals = _undefined(toolchain, objects)
    initialisers = {name for name in missing if name.startswith(_THREAD_LOCAL_INITIALISER)}
    vtables = {name for name in missing if name.startswith(_VTABLE)}
    plain = sorted(missing - initialisers - vtables)
    size = min(_DATA_BYTES, _BYTES_IN_ALL // (len(plain) + 1))
    marked = ["ccutool_stand_ins_begin", *plain, "ccutool_stand_ins_end"]
    assembly = [
        ".text",
        *(f'.weak "{name}"\n"{name}": ret' for name in sorted(initialisers)),
        ".data",
        _storage("ccutool_stand_ins_vtables_begin", 8),
        *(_vtable(name) for name in sorted(vtables)),
        _storage("ccutool_stand_ins_vtables_end", 8),
        ".bss",
        *(_storage(name, size) for name in marked),
        '.section .tbss,"awT",%nobits',
        *(_storage(name, _THREAD_LOCAL_BYTES) for name in sorted(thread_locals)),
    ]
    return _link_with(toolchain, [*objects, *options], assembly)
