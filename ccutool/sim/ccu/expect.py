"""Checks a kernel's output against a collective's definition."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, error, warning
from ccutool.core.spelling import unknown
from ccutool.core.tables import required, table
from ccutool.core.values import integer
from ccutool.core.wording import counted, numbered
from ccutool.formats.enums import DTYPE, ELEMENT_BYTES, OP, TYPE
from ccutool.sim.ccu.stores import ByteStore
from ccutool.sim.engine.program import named
from ccutool.sim.engine.run import actor_names
from ccutool.sim.memory.buffers import BufferSpec
from ccutool.sim.memory.collectives import REDUCING, SPLITTING, PieceOrigin, origins
from ccutool.sim.memory.data import Array, can_reduce, numpy_type, reduced

_COLLECTIVES = ("allgather", *REDUCING, "alltoall", "broadcast", "scatter")
_BYTES = DTYPE["uint8"]


class WrongElement(NamedTuple):
    """A rank's first wrong element, and how many are wrong in all."""

    at: int
    total: int
    expected: object
    found: object


def _buffer_name(value: object, specs: Mapping[str, BufferSpec]) -> str:
    if (name := named(str(value), specs)) is None:
        raise unknown("buffer", str(value), specs)
    return name


class Expectation:
    """A scenario's `expect`: the collective whose result `recv` must hold."""

    def __init__(self, value: object, specs: Mapping[str, BufferSpec], ranks: int) -> None:
        given = table(value, "expect", ("collective", "send", "recv", "op", "root"))
        name = self._name = str(TYPE.name(TYPE.parse(required(given, "collective"))))
        if name not in _COLLECTIVES:
            raise CcuToolError(f"the collective is one of {', '.join(_COLLECTIVES)}")
        self.send, self.recv = (_buffer_name(required(given, k), specs) for k in ("send", "recv"))
        send, recv = specs[self.send], specs[self.recv]
        if len({send.dtype, recv.dtype} - {_BYTES}) > 1:
            raise CcuToolError(f"{self.send} and {self.recv} have different dtypes")
        self._dtype = recv.dtype if send.dtype == _BYTES else send.dtype
        self._op, self._ranks = OP.parse(given.get("op", "sum")), ranks
        self._root = integer(given.get("root", 0), "root", 0, ranks - 1)
        if name in REDUCING and not can_reduce(self._dtype, self._op):
            raise CcuToolError(f"cannot reduce {DTYPE.name(self._dtype)} with {OP.name(self._op)}")
        self.receivers = [self._root] if name == "reduce" else list(range(ranks))
        pieces = ranks if name in SPLITTING else 1
        if not send.size:
            raise CcuToolError(f"{self.send} is empty, so there is nothing to check")
        if send.size % (pieces * ELEMENT_BYTES[self._dtype]):
            raise CcuToolError(f"{self.send} does not split into {pieces} equal runs of elements")
        sizes = {"allgather": send.size * ranks, "alltoall": send.size}
        self.result_size = sizes.get(name, send.size // pieces)
        if recv.size < self.result_size:
            raise CcuToolError(
                f"{self.recv} has {recv.size} bytes, and the result takes {self.result_size}"
            )

    def _rounding_tolerance(self, sent: Array) -> Array:
        """Return each element's tolerance for the order of a float reduction; 0 where exact."""
        one = np.ones(1, sent.dtype)
        epsilon = float(np.nextafter(one, one + one)[0]) - 1
        values = sent.astype(np.float64)
        scale = np.abs(values).sum(0) if self._op == OP["sum"] else np.abs(values.prod(0))
        exact = (values == np.round(values)).all(0) & (scale <= 2 / epsilon)
        bound: Array = np.where(exact, 0, (self._ranks - 1) * epsilon * scale)
        return bound

    def _piece(self, rank: int, count: int) -> slice:
        """The part of each input of `count` elements that goes to a rank."""
        size = count // self._ranks
        return slice(rank * size, (rank + 1) * size) if self._name in SPLITTING else slice(0, count)

    def _expected_results(self, sent: Sequence[Array]) -> Iterator[tuple[int, Array, Array | None]]:
        """Each rank that gets a result, that result, and any tolerance."""

        @cache
        def piece_from(origin: PieceOrigin) -> tuple[Array, Array | None]:
            parts = [
                sent[rank][self._piece(origin.piece, len(sent[rank]))] for rank in origin.senders
            ]
            if self._name not in REDUCING:
                return parts[0], None
            total = reduced([part.view(np.uint8) for part in parts], self._dtype, self._op)
            is_rounded = sent[0].dtype.kind not in "iu" and self._op in (OP["sum"], OP["prod"])
            slack = self._rounding_tolerance(np.stack(parts)) if is_rounded else None
            return total.view(sent[0].dtype), slack

        for rank in self.receivers:
            pieces = list(map(piece_from, origins(self._name, rank, self._ranks, self._root)))
            yield rank, np.concatenate([values for values, _ in pieces]), pieces[0][1]

    def _ranks_with_equal_input(
        self, sent: Sequence[Array], rank: int, got: Array, at: int
    ) -> list[int]:
        """Return the ranks whose input equals the result for up to 8 elements from `at`."""
        near, own = slice(at, at + 8), self._piece(rank, len(sent[0]))
        return [other for other, row in enumerate(sent) if (row[own][near] == got[near]).all()]

    def _wrong_result(
        self,
        wrong: dict[int, WrongElement],
        sent: Sequence[Array],
        store: ByteStore,
        file: str | None,
    ) -> Finding:
        rank, first = store.rank, wrong[store.rank]
        offset = first.at * sent[0].itemsize
        text = (
            f"On rank {rank}, {self.recv}[{first.at}] is {first.found}, where the {self._name} "
            f"gives {first.expected}"
        )
        writer, got = store.last_write(offset), store.data[: self.result_size].view(sent[0].dtype)
        if writer and self._name in REDUCING:
            for other in self._ranks_with_equal_input(sent, rank, got, first.at)[:1]:
                text += f". That is rank {other}'s input alone, not the {OP.name(self._op)}"
        finding = error(
            Code.WRONG_RESULT,
            text,
            ranks=list(wrong),
            file=file,
            offset=offset,
            evidence=[
                f"{counted(first.total, 'element')} wrong there; {numbered('rank', wrong)} affected"
            ],
            expected=_json_safe(first.expected),
            found=_json_safe(first.found),
            places=[],
        )
        if writer is None:
            finding.message += ". Nothing wrote it"
            return finding
        finding.message += f". It was last written by {actor_names([writer.actor])}, {writer.step}"
        return writer.step.locate(finding, file)

    def findings(
        self, sent_bytes: Sequence[Array], results: Sequence[ByteStore], file: str | None
    ) -> Iterator[Finding]:
        """Yield a finding if a result is wrong, or a warning if all inputs are the same.

        `sent_bytes` has each rank's input, from before the run.
        """
        sent = [row.view(numpy_type(self._dtype)) for row in sent_bytes]
        wrong: dict[int, WrongElement] = {}
        with np.errstate(all="ignore"):
            for rank, wanted, slack in self._expected_results(sent):
                got = results[rank].data[: self.result_size].view(wanted.dtype)
                differs = got != wanted
                if not differs.any():
                    continue
                differs &= (got == got) | (wanted == wanted)  # NaN equals NaN here
                if slack is not None:
                    distance = np.abs(got.astype(np.float64) - wanted.astype(np.float64))
                    differs &= ~(distance <= slack)
                if differs.any():
                    at, total = int(differs.argmax()), int(differs.sum())
                    wrong[rank] = WrongElement(at, total, wanted[at].item(), got[at].item())
        if wrong:
            yield self._wrong_result(wrong, sent, results[min(wrong)], file)
        elif self._ranks > 1 and all(np.array_equal(sent_bytes[0], row) for row in sent_bytes[1:]):
            text = (
                f"Every rank has the same {self.send}, so `expect` cannot see ranks mixed up: "
                "give each its own data" + (', as with init = "index"' if file else "")
            )
            yield warning(Code.NOT_CHECKED, text, file=file)


def _json_safe(value: object) -> object:
    """Return a value that JSON can hold: NaN and infinity become text."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
