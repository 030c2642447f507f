"""Puts a client's messages into their slots, with the sequence number of either architecture."""

from dataclasses import replace

from ccutool.formats import enums
from ccutool.formats.queue import area_layout, ext, message
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import MASK, Message
from ccutool.sim.engine.run import Run
from ccutool.sim.engine.scheduler import Body, Reason, Wait
from ccutool.sim.hccl.port import Port, Sent


class Sender:
    """Sends one core's messages. As on a device, a core that may not write only counts slots."""

    def __init__(
        self,
        run: Run,
        port: Port,
        arch: int,
        queues: int,
        block: int,
        writes: bool,
        is_working: bool,
    ) -> None:
        self.port, self.queues = port, queues
        self.writes, self.counts_calls = writes, is_working
        self.next_slot = [0] * (queues or 1)
        self.last: Message | None = None
        self._run, self._first_queue = run, block * queues
        # Arch 2201 keeps these two in the core; 3510 in the control block, across launches.
        self._own = None if arch == 3510 else {"next_seq": 0, "reset_done": 0}

    def _get(self, key: str) -> int:
        return self.port.image.control(key) if self._own is None else self._own[key]

    def _set(self, **values: int) -> None:
        for key, value in values.items():
            if self._own is None:
                self.port.image.set_control(key, value)
            else:
                self._own[key] = value

    def _sequence(self, type_: int) -> int:
        if type_ == enums.GROUP_SYNC:
            return 0
        if self.port.image.control("reset_seq"):
            self.port.image.set_control("reset_seq", 0)
            if not self._get("reset_done"):
                self._set(next_seq=0, reset_done=1)
        if type_ == enums.FINALIZE:
            self._set(next_seq=0, reset_done=0)
            return 0
        seq = self._get("next_seq")
        self._set(next_seq=(seq + 1) % 256)
        return seq

    def send(self, msg: Message, extension: Ext | None, sent: Sent, queue: int) -> Body:
        port, image, slot, at = (
            self.port,
            self.port.image,
            self.next_slot[queue],
            self._first_queue + queue,
        )
        self.next_slot[queue] += 1
        if not self.writes:
            return

        def why() -> Reason:
            return Reason(
                f"slot {slot} to be free: its last message was never read", ["the server"]
            )

        if extension:
            offset = area_layout.ext_offset(slot)
            yield Wait(
                port.slots_changed,
                lambda: ext.LAYOUT.read(image.data, "valid", offset) != MASK,
                why,
            )
            extension.write(image.data, offset)
        yield Wait(port.slots_changed, lambda: image.valid(slot, at) != MASK, why)
        if msg.type == enums.BATCH_WRITE:
            msg = replace(msg, dtype=queue, op=at)
        msg.seq, msg.valid = self._sequence(msg.type), MASK
        msg.xor = msg.computed_xor
        raw = msg.pack()
        for fault in port.faults_at("flip-bit", port.launch, slot, at):
            raw = (int.from_bytes(raw, "little") ^ 1 << fault.bit).to_bytes(message.SIZE, "little")
        image.put_message(raw, slot, at)
        port.sent[at, slot] = sent
        self.last = self.last if msg.is_control else msg
        self._run.scheduler.fire(port.slots_changed)
