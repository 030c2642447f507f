"""What an instruction does between waiting for its flags and setting others."""

from msgspec.structs import replace

from ccutool.core.codes import Code
from ccutool.formats.ccu import isa
from ccutool.formats.ccu.isa import Op
from ccutool.sim.ccu.accesses import CcuAccess
from ccutool.sim.ccu.arithmetic import folded_bytes, reduction_result, transfer_fold
from ccutool.sim.ccu.flags import FlagSet
from ccutool.sim.ccu.operands import MOST_REMOTE_BYTES, Extent, Operands
from ccutool.sim.ccu.steps import CcuFault
from ccutool.sim.ccu.stores import NOBODY
from ccutool.sim.memory.shadow import Sharing

_SENT = {"SyncXn": ("locXnId", "rmtXnId"), "SyncGSA": ("locGSAId", "rmtGSAId")}


class Execution:
    """One execution of an instruction. Registers are read at once; what it sends lands later."""

    def __init__(self, operands: Operands) -> None:
        self.operands = operands
        self.length = 0
        self.extents: list[Extent] = []
        self.sent = 0  # a send's value, or a notify's bits

    def _transfer(self, landing: CcuAccess) -> None:
        (target, at), (source, start) = self.extents
        data, sharing = source.read(start, self.length, landing), None
        if fold := transfer_fold(self.operands.instruction):
            data = folded_bytes([target.peek(at, self.length), data], *fold)
            sharing = Sharing(fold, is_repeatable=False)
        target.write(at, data, landing, sharing)

    def _reduce(self, landing: CcuAccess) -> None:
        buffers = self.extents
        parts = [store.read(start, self.length, landing) for store, start in buffers]
        result = reduction_result(self.operands.instruction, parts)
        # A wider result goes on in the next of the listed buffers.
        piece = max(self.length, isa.MS_BYTES)
        if len(result) > piece * len(buffers):
            raise CcuFault(
                Code.BAD_OPERAND, f"its widened result does not fit its {len(buffers)} buffers"
            )
        for (store, start), first in zip(buffers, range(0, len(result), piece), strict=False):
            store.write(start, result[first : first + piece], landing)

    def _move(self, op: Op, landing: CcuAccess) -> None:
        operands, machine = self.operands, self.operands.machine
        machine.transfers[operands.die.rank][landing.tick.lane] = landing
        length = self.length = operands.length()
        too_long = operands.instruction.is_remote and length > MOST_REMOTE_BYTES
        if op.ends and (not length or too_long):
            machine.run.warn(Code.ODD_TRANSFER, landing.actor, f"it moves {length:,} bytes")
        if not length:
            return
        try:
            self.extents = operands.extents(length)
        except CcuFault as fault:
            if machine.alone and fault.code == Code.UNMAPPED_MEMORY:
                return
            raise
        operands.count_transfers(1, length)
        if op.ends:
            self._transfer(landing)
        else:
            self._reduce(landing)

    def _signal(self, op: Op, landing: CcuAccess) -> None:
        operands, fields = self.operands, self.operands.fields
        own, peer = operands.die, operands.peer()
        operands.machine.traffic.add(own.rank, fields["channelId"], peer.rank, signals=1)
        if op.name not in _SENT:
            source, mask = fields["locCKEId"], fields["locCKEMask"]
            self.sent = own.flags.copied_bits(source, mask, operands.touch)
            return
        here, there = (own.x, peer.x) if op.name == "SyncXn" else (own.g, peer.g)
        source, target = (fields[name] for name in _SENT[op.name])
        self.sent = here.read(source, operands.touch)
        there.write(target, self.sent, landing, here.senders.get(source, NOBODY) | {own.rank})

    def _set_flags(self, op: Op, landing: CcuAccess) -> None:
        operands, fields, touch = self.operands, self.operands.fields, self.operands.touch
        snapshot = touch.lane_clock.release(
            None if landing is touch else landing.tick, operands.leaves_rank
        )
        traffic = operands.machine.traffic
        traffic.longest_chain = max(traffic.longest_chain, snapshot.chain)
        made = FlagSet(landing, snapshot, touch.actor.time)
        if op.name == "SyncCKE":
            operands.peer().flags.set(fields["rmtCKEId"], self.sent, made, by_peer=True)
        if mask := fields.get("setRmtCKEMask"):
            operands.peer().flags.set(fields["setRmtCKEId"], mask, made, by_peer=True)
        if mask := fields.get("setCKEMask"):
            operands.die.flags.set(
                operands.cke("setCKEId", operands.instruction.moves_data), mask, made
            )

    def perform(self, op: Op) -> None:
        """Act, set the flags, and clear those that were waited for."""
        operands = self.operands
        fields, touch, flags = operands.fields, operands.touch, operands.die.flags
        landing, moves_data = touch, operands.instruction.moves_data
        if moves_data or operands.instruction.is_remote:
            landing = replace(touch, tick=touch.lane_clock.begin_transfer())
            (self._move if moves_data else self._signal)(op, landing)
        elif fields.get("clearMask"):
            flags.take(operands.cke("clearCKEId"), fields["clearMask"], touch, by_wait=False)
        if landing is not touch or fields.get("setCKEMask"):
            self._set_flags(op, landing)
        if fields["clearType"] and fields["waitCKEMask"]:
            flags.take(operands.cke("waitCKEId"), fields["waitCKEMask"], touch, by_wait=True)
