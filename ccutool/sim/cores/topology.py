"""Which cores a launch has, by architecture, kernel mode and block count."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import choose
from ccutool.core.values import boolean, integer

# In the order of SetKernelMode's values: AICs and AIVs in each block.
_PER_BLOCK = {"mix": (1, 2), "aic": (1, 0), "aiv": (0, 1), "mix-1-1": (1, 1)}
MODES = tuple(_PER_BLOCK)
KEYS = (
    "arch",
    "mode",
    "blocks",
    "matmuls",
    "super_kernel",
    "block_num",
    "physical_blocks",
    "core_only",
)

_MOST_BLOCKS = {2201: 25, 3510: 36}
_NOT_MODELLED = (1001, 2002, 3002, 3003, 3102, 3113, 5102)
_PIPES = {"aiv": ("s", "v", "mte2", "mte3"), "aic": ("s", "m", "mte1", "mte2", "fix")}
PIPES = ("s", "v", "m", "mte1", "mte2", "mte3", "fix", "all")


def read_arch(values: Mapping[str, Any]) -> int:
    arch = integer(values.get("arch", 2201), "arch")
    if arch in _NOT_MODELLED:
        raise CcuToolError(f"arch {arch} is not modelled; the two that are, are 2201 and 3510")
    if arch not in (*_MOST_BLOCKS, 3101):
        raise CcuToolError(f"unknown arch {arch}; choose 2201 or 3510")
    return 3510 if arch == 3101 else arch  # its name in older headers


def mode_of(cubes: int, vectors: int) -> str:
    """Return the kernel mode with so many cores of each kind in a block."""
    for mode, cores in _PER_BLOCK.items():
        if cores == (cubes, vectors):
            return mode
    raise CcuToolError(
        f"a kernel is __mix__(1, 2), (1, 1), (1, 0) or (0, 1), and not ({cubes}, {vectors})"
    )


def launch_refusal(arch: int, mode: str, blocks: int) -> str | None:
    most = _MOST_BLOCKS[arch] * (2 if mode == "aiv" else 1)
    if 1 <= blocks <= most:
        return None
    return f"a launch in mode {mode} on {arch} takes 1 to {most} blocks, not {blocks}"


class CoreId(NamedTuple):
    """A core's kind (`aiv` or `aic`), and its index among those of that kind."""

    kind: str
    number: int

    def __str__(self) -> str:
        return f"{self.kind}{self.number}"

    def has_pipe(self, pipe: str) -> bool:
        return pipe in _PIPES[self.kind]


@dataclass
class Topology:
    """A launch's architecture, kernel mode and block count, and the cores that they give."""

    arch: int
    mode: str
    blocks: int
    matmuls: int = 0
    super_kernel: bool = False
    block_num: int | None = None  # what GetBlockNum gives in a SuperKernel
    physical_blocks: int | None = None
    core_only: bool = False  # built as AIV_ONLY or AIC_ONLY

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "Topology":
        def optional(key: str) -> int | None:
            return integer(values[key], key, 1) if key in values else None

        return cls(
            read_arch(values),
            choose(values.get("mode", "aiv"), "mode", MODES),
            integer(values.get("blocks", 1), "blocks", -(1 << 63)),
            integer(values.get("matmuls", 0), "matmuls", 0, 4),
            boolean(values.get("super_kernel", False), "super_kernel"),
            optional("block_num"),
            optional("physical_blocks"),
            boolean(values.get("core_only", False), "core_only"),
        )

    @property
    def refusal(self) -> str | None:
        return launch_refusal(self.arch, self.mode, self.blocks)

    @property
    def is_mixed(self) -> bool:
        return all(_PER_BLOCK[self.mode])

    @cached_property
    def by_kind(self) -> dict[str, tuple[CoreId, ...]]:
        aics, aivs = (0 if self.refusal else count * self.blocks for count in _PER_BLOCK[self.mode])
        return {
            kind: tuple(CoreId(kind, n) for n in range(count))
            for kind, count in (("aiv", aivs), ("aic", aics))
        }

    @property
    def cores(self) -> tuple[CoreId, ...]:
        return self.by_kind["aiv"] + self.by_kind["aic"]

    def ratio(self, kind: str) -> int:
        return 2 if kind == "aiv" and self.mode == "mix" else 1

    def in_block(self, core: CoreId, kind: str) -> tuple[CoreId, ...]:
        """The cores of one kind in this core's block."""
        first = core.number // self.ratio(core.kind) * self.ratio(kind)
        return self.by_kind[kind][first : first + self.ratio(kind)]
