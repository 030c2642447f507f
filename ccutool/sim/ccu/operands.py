"""An instruction's operands, resolved to dies, buffers and ranges."""

from typing import NamedTuple

from ccutool.core.codes import Code
from ccutool.core.findings import Severity
from ccutool.core.values import U64
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Space, TransferEnd
from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.machine import CcuMachine, Die
from ccutool.sim.ccu.steps import CcuFault, CcuStep, RankProgram
from ccutool.sim.ccu.stores import NOBODY, Store

MOST_REMOTE_BYTES = 256 << 20
_TOKEN_SCALE_BIT = 53
_TOKEN_SCALE = 3 << _TOKEN_SCALE_BIT


class Shift(NamedTuple):
    """What a loop's copy and iteration add to the operands."""

    address: int = 0
    ms: int = 0
    cke: int = 0


class Extent(NamedTuple):
    """Where an operand's bytes start: a store, and an offset in it."""

    store: Store
    start: int


class Operands:
    """Resolves an instruction's operands when it is issued. It reads registers, never memory."""

    def __init__(
        self, machine: CcuMachine, program: RankProgram, touch: CcuAccess, shift: Shift
    ) -> None:
        self.machine, self.program, self.touch, self.shift = machine, program, touch, shift
        self.die = machine.die(program.rank, program.die)
        assert isinstance(touch.step, CcuStep)
        self.step = touch.step
        self.instruction = self.step.instruction
        self.fields = self.instruction.fields
        self._peer: Die | None = None

    def peer(self) -> Die:
        self._peer = self._peer or self._find_peer()
        return self._peer

    def _find_peer(self) -> Die:
        if self.machine.alone:
            return self.machine.die(-1, self.die.number)
        channel = self.fields["channelId"]
        if channel not in self.program.channels:
            raise CcuFault(
                Code.BAD_OPERAND, f"channel {channel} leads nowhere: add it to `channels`"
            )
        return self.machine.die(*self.program.channels[channel])

    @property
    def leaves_rank(self) -> bool:
        return self.instruction.is_remote and self.peer().rank != self.die.rank

    def x(self, field: str) -> int:
        return self.die.x.read(self.fields[field], self.touch)

    def cke(self, field: str, shifts: bool = True) -> int:
        number = self.fields[field] + (self.shift.cke if shifts else 0)
        if number >= self.die.counts[Space.CKE]:
            raise CcuFault(
                Code.BAD_OPERAND, f"its loop's offset leads to cke{number}, past the last"
            )
        return number

    def length(self) -> int:
        """Return the length of a transfer or a reduction, in bytes."""
        if "lengthEn" in self.fields:
            return self.x("lengthXnId") if self.fields["lengthEn"] else isa.MS_BYTES
        # Text that was assembled has lost its length register, and names x0.
        length = self.x("XnIdLength") if self.instruction.length_known else 0
        return length or (0 if self.fields["XnIdLength"] else isa.MS_BYTES)

    def _ms(self, die: Die, field: str, length: int) -> Extent:
        owner, index = divmod(self.fields[field], isa.MS_INDEX + 1)
        if owner != die.number and die.rank >= 0:
            raise CcuFault(
                Code.BAD_OPERAND,
                f"it names an MS of die {owner}, and that end is on die {die.number}",
            )
        offset = (index + self.shift.ms) * isa.MS_BYTES
        if offset + length > die.ms.size:
            raise CcuFault(
                Code.BAD_OPERAND,
                f"{length} bytes from ms{index + self.shift.ms} run past the last MS",
            )
        return Extent(die.ms, offset)

    def _check_peer_address(self, register: int, peer: int) -> None:
        if peer != self.die.rank and peer not in self.die.g.senders.get(register, NOBODY):
            reporter = self.machine.reporter
            text = (
                f"{reporter.name(self.touch)} uses an address on rank {peer} that did not come "
                "from that rank, which works only where the ranks' addresses are equal"
            )
            reporter.report(Code.OWN_ADDRESS, [self.touch], text, severity=Severity.NOTE)

    def _end(self, end: TransferEnd, length: int, is_target: bool) -> Extent:
        die = self.peer() if end.remote else self.die
        if end.ms:
            return self._ms(die, end.ms, length)
        scale = self.x(end.token) >> _TOKEN_SCALE_BIT & 3
        moved = self.shift.address << (scale if is_target and scale < 3 else 0)
        address = self.die.g.read(self.fields[end.address], self.touch) + moved
        extent = Extent(*self.machine.locate(die.rank, address & U64, length))
        if self.machine.doubts_addresses:
            self._check_peer_address(self.fields[end.address], die.rank)
        return extent

    def _check_token(self, end: TransferEnd) -> None:
        """Report a memory end whose token is not that of the rank that owns the memory."""
        tokens, reporter = self.machine.tokens, self.machine.reporter
        peer = self.peer().rank if self.instruction.is_remote else self.die.rank
        owner = peer if end.remote else self.die.rank
        token = self.die.x.values.get(self.fields[end.token], 0) & ~_TOKEN_SCALE
        # hccl puts the peer's token on the local end of a remote transfer, so that must work.
        if token in (tokens[owner], tokens[peer]):
            return
        holder = next((rank for rank, theirs in tokens.items() if theirs == token), None)
        found = hex(token) if holder is None else f"rank {holder}'s"
        register = reporter.naming(self.die.rank).one(Space.X, self.fields[end.token])
        text = (
            f"{reporter.name(self.touch)} uses rank {owner}'s memory, and needs that rank's token: "
            f"{register} holds {found}"
        )
        reporter.report(Code.BAD_TOKEN, [self.touch], text)

    def extents(self, length: int) -> list[Extent]:
        """A transfer's destination and source, or a reduction's buffers."""
        op = self.instruction.op
        if op and op.ends:
            extents = [self._end(op.ends[0], length, True), self._end(op.ends[1], length, False)]
            for end in op.ends:
                if self.step.needs_tokens and not end.ms:
                    self._check_token(end)
            return extents
        return [self._ms(self.die, name, length) for name in self.instruction.buffer_fields]

    def count_transfers(self, times: int, length: int) -> None:
        op, rank = self.instruction.op, self.die.rank
        if not (op and op.ends):
            return
        if not self.leaves_rank:
            self.machine.traffic.add(
                rank, None, rank, transfers=times, bytes_written=times * length
            )
            return
        moved = {"bytes_written" if op.ends[0].remote else "bytes_read": times * length}
        channel, peer = self.fields["channelId"], self.peer().rank
        self.machine.traffic.add(rank, channel, peer, transfers=times, **moved)
