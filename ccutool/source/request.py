"""The options of one `ccutool run`, checked."""

import math
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from ccutool.core import limits
from ccutool.core.errors import CcuToolError, located
from ccutool.core.spelling import choose
from ccutool.core.values import integer
from ccutool.sim.cores.topology import read_arch
from ccutool.sim.launch.request import CACHE_KEYS
from ccutool.source.build.sources import DEFAULT_ARCH, Sources
from ccutool.source.ccu.pools import DEFAULT_SIZES
from ccutool.source.checks.expecting import parse_expect
from ccutool.source.host.allowances import parse_allowance
from ccutool.source.host.topology import Wiring

MODE_VARIABLE = "HCCL_OP_EXPANSION_MODE"
_DEFAULT_MODE = "ccu_ms"


class Combination(NamedTuple):
    """The values of one run."""

    ranks: int
    params: dict[str, int]


def _numbers(values: Sequence[object], name: str, *bounds: int) -> list[int]:
    if not values:
        raise CcuToolError(f"{name} has no value")
    return [integer(value, name, *bounds) for value in values]


@dataclass
class RunRequest:
    """A program, and the values to run it with: every combination of `ranks` and `params`."""

    sources: Sources
    ranks: Sequence[int]
    params: Mapping[str, Sequence[int]] = field(default_factory=dict)
    expect: str | None = None
    topology: str | None = None
    mode: str | None = None
    launches: int | None = None
    timeout: int = limits.HOST_SECONDS
    cache_key: str = "tag"
    jobs: int | None = None
    arch: int = DEFAULT_ARCH
    auto_sync: bool | None = None
    allow: Sequence[str] = ()
    timeline: bool = False  # keep the spans of a single run
    steps: bool = False
    emit: bool = False  # keep a single run's last tasks, as a scenario

    def __post_init__(self) -> None:
        if sys.platform != "linux":
            raise CcuToolError("`run` works on Linux only")
        self.ranks = _numbers(self.ranks, "ranks", 1, limits.HOST_RANKS)
        self.params = {name: _numbers(values, name) for name, values in self.params.items()}
        self.run_count = len(self.ranks) * math.prod(map(len, self.params.values()))
        if self.run_count > limits.SWEEP_RUNS:
            raise CcuToolError(
                f"these values make {self.run_count:,} runs, and a sweep's limit is "
                f"{limits.SWEEP_RUNS:,}"
            )
        self.timeout = integer(self.timeout, "timeout", 1)
        self.launches = None if self.launches is None else integer(self.launches, "launches", 1, 2)
        self.cache_key = choose(self.cache_key, "cache key", CACHE_KEYS)
        self.arch = read_arch({"arch": self.arch})
        self.sources = self.sources._replace(arch=self.arch)
        self.allowances = list(map(parse_allowance, self.allow))
        self.wiring = Wiring.parse(self.topology or "")
        cores = len(os.sched_getaffinity(0))
        self.workers = (
            cores if self.jobs is None else integer(self.jobs, "jobs", 1, limits.HOST_JOBS)
        )
        inherited = os.environ.get(MODE_VARIABLE, "").lower()
        fallback = inherited if inherited in DEFAULT_SIZES else _DEFAULT_MODE
        self.chosen_mode = (
            fallback if self.mode is None else choose(self.mode, "mode", DEFAULT_SIZES)
        )
        self.inherits_mode = self.mode is None and self.chosen_mode != _DEFAULT_MODE
        if self.expect:
            with located("expect"):
                parse_expect(self.expect)

    def combinations(self) -> list[Combination]:
        """Return every run: ranks outermost, then the params as they were given."""
        rows = product(self.ranks, *self.params.values())
        return [
            Combination(ranks, dict(zip(self.params, rest, strict=True))) for ranks, *rest in rows
        ]

    def options(self) -> list[str]:
        """Return the command-line words for what all the runs share, apart from the sources."""
        values = {
            "--expect": self.expect,
            "--topology": self.topology,
            "--mode": self.chosen_mode if self.mode or self.inherits_mode else None,
            "--launches": self.launches,
            "--timeout": None if self.timeout == limits.HOST_SECONDS else self.timeout,
            "--cache-key": None if self.cache_key == "tag" else self.cache_key,
            "--arch": None if self.arch == DEFAULT_ARCH else self.arch,
        }
        words = [word for option, value in values.items() if value for word in (option, str(value))]
        if self.auto_sync is not None:
            words.append("--auto-sync" if self.auto_sync else "--no-auto-sync")
        return words + [word for text in self.allow for word in ("--allow", text)]
