"""A scenario that hangs as a diagnosed job did.

It holds the hung launch up to the stuck slot. What the faulty rank left out is there as a
comment, so that removing the `#` is the fix.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from ccutool.core import limits
from ccutool.core.codes import Code, Trait
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import SCHEMA, Finding, Record, Verdict, warning
from ccutool.diagnosis.queues.verdict import GroupVerdict
from ccutool.formats import enums
from ccutool.formats.ccu.kernel import FILL_IN
from ccutool.formats.queue import message
from ccutool.formats.queue.calls import call_line
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import DAMAGED, Message
from ccutool.replays.kernels import kernel_replay
from ccutool.report.record import Diagnosis
from ccutool.rules.compare import commonest, signature
from ccutool.sim.memory.buffers import Options
from ccutool.sim.simulate import load

_MISSING = "# {}  # missing on this rank: remove the first '#' to fix"
_NOT_REPLAYABLE = (Code.DAMAGED_COUNTER, Code.SYNC_STALL)


class _Replay:
    def __init__(self, verdict: GroupVerdict) -> None:
        self.group, self.standing = verdict.group, verdict.standing
        self.cause = next(
            f for f in verdict.findings if f.slot is not None or f.code != Code.MISSING_RANK
        )
        # A rank with no dump is replayed as one that never makes the call the others wait in.
        self.absent = self.group.missing if verdict.findings[0].code == Code.MISSING_RANK else []
        self.head = self.cause.slot or 0
        self.size = self.group.size or max(self.group.areas) + 1
        ahead = self.standing.ahead if self.standing else []
        # A rank that went on may have overwritten this launch's slots.
        self.trusted = [rank for rank in self.group.areas if rank not in ahead]
        self._usual: dict[int, Message | None] = {}

    def _own(self, rank: int, slot: int) -> Message | None:
        msg = self.group.areas[rank].message(slot) if rank in self.trusted else None
        return _repaired(msg) if msg and msg.state in DAMAGED else msg

    def usual(self, slot: int) -> Message | None:
        if slot not in self._usual:
            blamed = self.cause.ranks if slot == self.head else []
            sound = [rank for rank in self.trusted if rank not in blamed] or self.trusted
            held = [msg for rank in sound if (msg := self._own(rank, slot))]
            self._usual[slot] = commonest(held)
        return self._usual[slot]

    def _ext(self, rank: int, slot: int) -> Ext | None:
        blamed = (
            slot == self.head
            and rank in self.cause.ranks
            and self.cause.code in (Code.MISSING_MESSAGE, Code.CORRUPT_MESSAGE)
        )
        own, area = self._own(rank, slot), self.group.areas.get(rank)
        if own and area and own.type == enums.ALLTOALLV and slot in area.exts and not blamed:
            return area.exts[slot][0].cut(self.size)
        return None

    def _mirrored(self, rank: int, slot: int) -> Ext:
        """Return alltoallv counts that fit what the other ranks expect of this one."""
        peers = [self._ext(peer, slot) for peer in range(self.size)]
        send = [peer.recv_counts[rank] if peer else 0 for peer in peers]
        recv = [peer.send_counts[rank] if peer else 0 for peer in peers]
        return Ext(send, _offsets(send), recv, _offsets(recv))

    def _call(self, rank: int, slot: int, usual: Message) -> Message:
        own = self._own(rank, slot)
        odd = slot == self.head and self.cause.code.has(Trait.MISMATCH)
        fits = own and own.type in enums.COLLECTIVES and (odd or signature(own) == signature(usual))
        return own if own and fits else usual

    def _collective(self, rank: int, slot: int, handle: int, usual: Message) -> Iterator[str]:
        msg = self._call(rank, slot, usual)
        extension = (
            (self._ext(rank, slot) or self._mirrored(rank, slot))
            if msg.type == enums.ALLTOALLV
            else None
        )
        line = call_line(replace(msg, stride=0) if msg.type == enums.ALLREDUCE else msg, extension)
        stepped = self.standing is not None and self.standing.steps(slot) > 1
        turns = msg.repeat * (self.size if stepped else 1)
        line += " step=1" if stepped else ""
        blamed = slot == self.head and rank in self.cause.ranks
        if slot == self.head and (
            rank in self.absent or (blamed and self.cause.code == Code.MISSING_MESSAGE)
        ):
            yield _MISSING.format(f"{line} commit")
        elif blamed and self.cause.code == Code.MISSING_COMMIT:
            done = (self.group.areas[rank].finished or [0] * (slot + 1))[slot]
            yield line
            for turn in range(turns):
                yield f"commit {handle}" if turn < done else _MISSING.format(f"commit {handle}")
                yield f"wait {handle}"
        else:
            yield f"{line} commit"
            yield from [f"wait {handle}"] * turns

    def slots(self) -> list[tuple[int, Message]]:
        """Return the (slot, collective) pairs to replay. Control messages are left out."""
        last = self.head - (self.cause.code == Code.MISSING_FINALIZE)
        held = [(slot, msg) for slot in range(last + 1) if (msg := self.usual(slot))]
        if odd := [
            msg.name for _, msg in held if msg.type not in (*enums.COLLECTIVES, *enums.CONTROLS)
        ]:
            raise CcuToolError(f"cannot replay: the simulator has no {odd[0]} call")
        return [(slot, msg) for slot, msg in held if not msg.is_control]

    def program(self, rank: int) -> list[str]:
        lines = [
            line
            for handle, (slot, usual) in enumerate(self.slots())
            for line in self._collective(rank, slot, handle, usual)
        ]
        return [*lines, self.ending(rank)]

    def ending(self, rank: int) -> str:
        skipped = self.cause.code == Code.MISSING_FINALIZE and rank in self.cause.ranks
        return _MISSING.format("finalize") if skipped else "finalize"

    def batch_program(self, rank: int) -> list[str]:
        area = self.group.areas.get(rank) or next(iter(self.group.areas.values()))
        lines, closed = [], set()
        for (queue, _), (msg, _) in sorted(area.messages.items(), key=lambda item: item[0][::-1]):
            msg = _repaired(msg) if msg.state in DAMAGED else msg
            if msg.type == enums.FINALIZE:
                closed.add(queue)
            elif queue not in closed and msg.type == enums.BARRIER:
                lines.append(f"barrier queue={queue}")
            elif queue not in closed:
                lines.append(
                    f"batch_write send={msg.send:#x} count={msg.count} queue={queue} "
                    f"tiling={msg.tiling:#x}"
                )
        return [*lines, self.ending(rank)]

    def faults(self, slot: int) -> list[Record]:
        code, ranks = self.cause.code, self.cause.ranks
        if code == Code.TRANSPORT_STALL and not self.absent:
            return [{"fault": "stall-link", "slot": slot}]
        if code == Code.SERVER_STALLED:
            return [{"fault": "stall-server", "rank": rank, "slot": slot} for rank in ranks]
        if code == Code.CORRUPT_MESSAGE:
            return [
                {"fault": "flip-bit", "rank": rank, "slot": slot, "bit": self._bit(rank)}
                for rank in ranks
            ]
        return []

    def _bit(self, rank: int) -> int:
        """Return the only bit that differs from the usual message, else a bit of the checksum."""
        damaged, usual = self.group.areas[rank].message(self.head), self.usual(self.head)
        difference = _as_number(damaged) ^ _as_number(usual.sealed()) if damaged and usual else 0
        return (
            difference.bit_length() - 1
            if difference.bit_count() == 1
            else 8 * message.V0["xor"].offset
        )


def _as_number(msg: Message) -> int:
    return int.from_bytes(msg.pack(), "little")


def _repaired(msg: Message) -> Message:
    """Return a stand-in for a damaged message that the simulator can send."""
    known = msg.type in (*enums.COLLECTIVES, *enums.CONTROLS, enums.BATCH_WRITE)
    return replace(
        msg,
        type=msg.type if known else enums.ALLREDUCE,
        repeat=msg.repeat or 1,
        version=min(msg.version, message.LAST_VERSION),
    )


def _offsets(counts: list[int]) -> list[int]:
    return list(accumulate(counts, initial=0))[:-1]


def _replayable(verdict: GroupVerdict) -> bool:
    first: Finding = verdict.findings[0]
    return verdict.verdict == Verdict.FAULT and first.code not in _NOT_REPLAYABLE


def replay_scenario(diagnosis: Diagnosis) -> Record:
    verdict = next(filter(_replayable, diagnosis.groups), None)
    if verdict is None:
        raise CcuToolError(
            "nothing to replay: that takes areas or queue dumps which show a fault in one "
            "group's calls, or the listing of a stuck CCU kernel"
        )
    replay = _Replay(verdict)
    if replay.size > limits.RANKS:
        raise CcuToolError(f"cannot replay {replay.size} ranks: the limit is {limits.RANKS}")
    held = [
        (queue, msg)
        for area in verdict.group.areas.values()
        for (queue, _), (msg, _) in area.messages.items()
    ]
    versions = Counter(
        msg.version for _, msg in held if not msg.is_control and msg.version <= message.LAST_VERSION
    )
    scenario: Record = {
        "schema": SCHEMA,
        "kind": "hccl",
        "note": verdict.findings[0].message,
        "ranks": replay.size,
    }
    scenario["version"] = versions.most_common(1)[0][0] if versions else 0
    if any(msg.type == enums.BATCH_WRITE and msg.state not in DAMAGED for _, msg in held):
        scenario["queues"] = max(queue for queue, _ in held) + 1
        programs, slot = [replay.batch_program(rank) for rank in range(replay.size)], replay.head
    else:
        programs = [replay.program(rank) for rank in range(replay.size)]
        slot = sum(at < replay.head for at, _ in replay.slots())
    common, count = Counter(map(tuple, programs)).most_common(1)[0]
    shared = {"all": list(common)} if count > 1 else {}
    scenario["programs"] = shared | {
        f"rank{rank}": lines for rank, lines in enumerate(programs) if lines != shared.get("all")
    }
    return scenario | ({"faults": faults} if (faults := replay.faults(slot)) else {})


def checked_replay(diagnosis: Diagnosis) -> tuple[Record, Finding | None]:
    """Return the scenario, and a warning if it is incomplete or does not reproduce the fault."""
    if not any(map(_replayable, diagnosis.groups)) and (
        kernels := kernel_replay(diagnosis.results[0])
    ):
        text = f"Replace each {FILL_IN}, and declare the buffers: the logs do not hold them"
        return kernels, warning(Code.INEXACT_REPLAY, text)
    scenario = replay_scenario(diagnosis)
    replayed = load(scenario, Options()).run(None).findings
    if replayed and replayed[0].code in (finding.code for finding in diagnosis.findings):
        return scenario, None
    outcome = replayed[0].code if replayed else Verdict.OK
    text = f"The replay only comes close: simulating it gives {outcome}"
    return scenario, warning(Code.INEXACT_REPLAY, text)
