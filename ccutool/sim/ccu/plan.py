"""Reads the `programs` of a `ccu` scenario."""

import os
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from ccutool.codec.kernels import only_kernel, read_kernel
from ccutool.core.errors import CcuToolError, located
from ccutool.core.spelling import choose
from ccutool.core.tables import mapping, required, sequence, table
from ccutool.core.values import U64, integer
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space
from ccutool.formats.ccu.kernel import FILL_IN
from ccutool.formats.ccu.listing import assemble_listing
from ccutool.formats.ccu.sqe import ARG_WORDS
from ccutool.sim.ccu.arguments import Arithmetic
from ccutool.sim.ccu.steps import (
    CcuTask,
    PeerAddress,
    RankProgram,
    default_xn_base,
    padded,
    steps_of,
    vendor_tasks,
)
from ccutool.sim.ccu.stores import XnWindow
from ccutool.sim.memory.buffers import Buffers, Options

_KEYS = ("code", "file", "start", "die", "xn_base", "args", "tasks", "channels", "addresses")
_RANK_SPACING = 1 << 36  # between the ranks' buffers, where the layout is distinct


class Peers(NamedTuple):
    """What one rank's program needs to know of the others, by rank."""

    dies: list[int]
    addresses: list[dict[str, int]]


def _refuse_blanks(value: object, key: str) -> None:
    if isinstance(value, str) and value.upper().startswith(FILL_IN):
        raise CcuToolError(
            f"{key} is still marked {FILL_IN}: logs do not hold it, so give its value"
        )
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            _refuse_blanks(item, key)


class ProgramTable:
    """One table of `programs`, read once for all the ranks that share it."""

    def __init__(self, value: object, buffers: Buffers, options: Options) -> None:
        lines_only = isinstance(value, str | list)
        self._given = given = table({"code": value} if lines_only else value, "a program", _KEYS)
        self._buffers = buffers
        for key in ("file", "args", "tasks", "channels", "die"):
            _refuse_blanks(given.get(key), f"part of {key}")
        if ("code" in given) == ("file" in given) or ("args" in given and "tasks" in given):
            raise CcuToolError("give `code` or `file`, and `args` or `tasks`: one of each pair")
        start = (
            integer(given["start"], "start", 0, isa.INSTRUCTIONS - 1) if "start" in given else None
        )
        if "file" in given:
            path = os.path.join(os.path.dirname(options.file or ""), str(given["file"]))
            options.files_read.append(path)
            self.kernel = read_kernel(path, start)
        else:
            code = given["code"]
            lines = code.splitlines() if isinstance(code, str) else map(str, sequence(code, "code"))
            self.kernel = only_kernel(assemble_listing(lines, None, start), start)
        self.die = integer(given.get("die", self.kernel.die or 0), "die", 0, 1)
        self._steps = steps_of(self.kernel, given.get("code"))
        self._xn_base = integer(given.get("xn_base", default_xn_base(self.die)), "xn_base")
        self.has_addresses = "addresses" in given

    def addresses(self, place: int) -> dict[str, int]:
        """Return each buffer's address: as stated, or else `place` spacings above rank 0's."""
        buffers = self._buffers
        addresses = {
            name: buffer.address + place * _RANK_SPACING
            for name, buffer in buffers.layout.buffers.items()
        }
        for name, address in mapping(self._given.get("addresses", {}), "addresses").items():
            addresses[buffers.name(name, "addresses")] = integer(address, f"the address of {name}")
        spans = [(address, buffers.specs[name].size, name) for name, address in addresses.items()]
        spans.append((self._xn_base, XnWindow.size, f"the {XnWindow.name}"))
        for (address, size, name), (following, _, other) in pairwise(sorted(spans)):
            if address + size > following:
                raise CcuToolError(f"{name} and {other} overlap at {following:#x}")
        return addresses

    def _peer_on(self, channel: str, rank: int, peers: Peers) -> int:
        number = integer(channel.lower().removeprefix("ch"), "the channel after @")
        channels = self._channels(rank, peers.dies)
        if number not in channels:
            raise CcuToolError(f"an arg names channel {number}, which is not among `channels`")
        return channels[number][0]

    def _word(self, text: str, rank: int, peers: Peers) -> int:
        """Evaluate an argument. It may name `rank`, `ranks`, a buffer, or a peer's: `out@ch1`."""
        numbers = {"rank": rank, "ranks": len(peers.dies)}
        owners = []

        def value_of(name: str) -> int:
            if name.lower() in numbers and name not in self._buffers.specs:
                return numbers[name.lower()]
            buffer, _, channel = name.partition("@")
            owners.append(self._peer_on(channel, rank, peers) if "@" in name else rank)
            return peers.addresses[owners[-1]][self._buffers.name(buffer, "an arg")]

        value = Arithmetic(text, value_of).value() & U64
        if not owners or owners[0] == rank:
            return value
        address = PeerAddress(value)
        address.rank = owners[0]
        return address

    def _words(self, value: object, rank: int, peers: Peers) -> list[int]:
        return [
            self._word(item, rank, peers)
            if isinstance(item, str)
            else integer(item, "an arg", -(1 << 63)) & U64
            for item in sequence(value, "args")
        ]

    def _task(self, value: object, rank: int, peers: Peers) -> CcuTask:
        given = table(value, "a task", ("mission", "start", "count", "args"))
        start = integer(
            given.get("start", self.kernel.entry),
            "a task's start",
            self.kernel.start,
            self.kernel.end - 1,
        )
        count = integer(
            given.get("count", self.kernel.end - start),
            "a task's count",
            1,
            self.kernel.end - start,
        )
        if len(args := self._words(given.get("args", []), rank, peers)) > ARG_WORDS:
            raise CcuToolError(f"a task holds {ARG_WORDS} args, not {len(args)}")
        return CcuTask(
            integer(given.get("mission", 0), "mission", 0, isa.MISSIONS - 1),
            start,
            count,
            padded(args),
        )

    def _tasks(self, rank: int, peers: Peers) -> list[CcuTask]:
        if "tasks" in self._given:
            return [
                self._task(each, rank, peers) for each in sequence(self._given["tasks"], "tasks")
            ]
        args = self._words(self._given.get("args", []), rank, peers)
        if len(args) > max(ARG_WORDS, self.kernel.arg_count + -self.kernel.arg_count % ARG_WORDS):
            raise CcuToolError(
                f"{len(args)} args are given, and the kernel loads {self.kernel.arg_count}"
            )
        return vendor_tasks(self.kernel, args)

    @property
    def missing_args(self) -> int:
        return (
            0
            if "tasks" in self._given
            else max(0, self.kernel.arg_count - len(self._given.get("args", [])))
        )

    def _channels(self, rank: int, dies: list[int]) -> dict[int, tuple[int, int]]:
        value, ranks = self._given.get("channels", []), len(dies)
        if isinstance(value, str):
            choose(value, "shape of channels", ["ring"])
            peers = [(rank + step) % ranks for step in range(min(ranks, isa.COUNTS[Space.CHANNEL]))]
            return {number: (peer, dies[peer]) for number, peer in enumerate(peers)}
        channels = {}
        for item in sequence(value, "channels"):
            given = table(item, "a channel", ("id", "rank", "die"))
            number = integer(
                required(given, "id"), "a channel's id", 0, isa.COUNTS[Space.CHANNEL] - 1
            )
            peer = integer(required(given, "rank"), "a channel's rank", 0, ranks - 1)
            if number in channels:
                raise CcuToolError(f"channel {number} is given twice")
            channels[number] = peer, integer(given.get("die", dies[peer]), "a channel's die", 0, 1)
        return channels

    def for_rank(self, rank: int, peers: Peers) -> RankProgram:
        return RankProgram(
            rank,
            self.die,
            self._steps,
            self._tasks(rank, peers),
            self._xn_base,
            self._channels(rank, peers.dies),
            peers.addresses[rank],
        )


def program_tables(
    value: object, ranks: int, buffers: Buffers, options: Options
) -> list[tuple[str, ProgramTable]]:
    """Each rank's table, with its key. A `rankN` table takes the keys that it lacks from `all`."""
    given = table(value, "programs", ["all", *(f"rank{rank}" for rank in range(ranks))])
    tables: dict[str, ProgramTable] = {}
    keys = [f"rank{rank}" if f"rank{rank}" in given else "all" for rank in range(ranks)]
    for key in dict.fromkeys(keys):
        if key not in given:
            raise CcuToolError(
                f"rank {keys.index(key)} has no program: add `all` or `rank{keys.index(key)}`"
            )
        with located(f"programs.{key}"):
            tables[key] = ProgramTable(_inherited(given[key], given.get("all")), buffers, options)
    return [(key, tables[key]) for key in keys]


def _inherited(own: object, shared: object) -> object:
    if not (isinstance(own, Mapping) and isinstance(shared, Mapping)):
        return own
    values, inherited = table(own, "a program", _KEYS), table(shared, "a program", _KEYS)
    for pair in ({"code", "file"}, {"args", "tasks"}):
        if pair & values.keys():
            inherited = {key: item for key, item in inherited.items() if key not in pair}
    return inherited | values
