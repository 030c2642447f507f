"""Describes an executed instruction in plain words, for `--steps` and `--trace`."""

from collections.abc import Sequence

from ccutool.core.findings import Record
from ccutool.formats.ccu.isa import Space
from ccutool.sim.ccu.actions import Execution
from ccutool.sim.ccu.arithmetic import transfer_fold
from ccutool.sim.ccu.flags import FlagSet
from ccutool.sim.ccu.naming import BY_ID
from ccutool.sim.ccu.operands import Extent, Operands


def mark_of(operands: Operands) -> str:
    """Return the character that stands for an instruction in the timeline."""
    op = operands.instruction.op
    if op and op.ends and operands.leaves_rank:
        return ">" if op.ends[0].remote else "<"
    if operands.instruction.moves_data:
        return "="
    if operands.instruction.is_remote:
        return "n"
    return "w" if operands.fields["waitCKEMask"] else "#"


def _range_text(extent: Extent, length: int, rank: int) -> str:
    store, start = extent
    describe = store.range_text if store.rank == rank else store.full_text
    return describe(start, start + length)


def _range_by_id(extent: Extent, length: int, rank: int) -> str:
    store, start = extent
    text = store.range_text(start, start + length, BY_ID)
    return text if store.rank == rank else BY_ID.on_rank(text, store.rank)


def moved_record(operands: Operands, extents: Sequence[Extent], length: int) -> Record:
    """Return the step record of a transfer or a reduction."""
    if not extents:
        return {"does": "move nothing", "bytes": 0}
    instruction = operands.instruction
    names = [_range_text(extent, length, operands.die.rank) for extent in extents]
    ids = [_range_by_id(extent, length, operands.die.rank) for extent in extents]
    if instruction.buffer_fields:
        verb, sources = (instruction.name or "").lower(), slice(0, None)
    else:
        fold = transfer_fold(instruction)
        verb, sources = f"reduce ({fold[1]})" if fold else "copy", slice(1, None)
    does = f"{verb} {names[0]} <- {', '.join(names[sources])}"
    return {"does": does, "to": ids[0], "from": ", ".join(ids[sources]), "bytes": length}


def _action_record(execution: Execution) -> Record:
    operands, fields = execution.operands, execution.operands.fields
    if operands.instruction.moves_data:
        return moved_record(operands, execution.extents, execution.length)
    if fields.get("clearMask"):
        naming = operands.machine.reporter.naming(operands.die.rank)
        return {"does": f"clear {naming.bits(operands.cke('clearCKEId'), fields['clearMask'])}"}
    if not operands.instruction.is_remote:
        return {}
    peer = operands.peer().rank
    theirs = operands.machine.reporter.naming(peer)
    if "rmtCKEId" in fields:
        bits = theirs.bits(fields["rmtCKEId"], execution.sent)
        return {"does": f"notify {theirs.on_rank(bits, peer)}"}
    space, field = (Space.X, "rmtXnId") if "rmtXnId" in fields else (Space.G, "rmtGSAId")
    register = theirs.on_rank(theirs.one(space, fields[field]), peer)
    value = operands.machine.value_text(execution.sent, operands.die.rank)
    return {"does": f"send {register} <- {value}", "value": hex(execution.sent)}


def step_record(execution: Execution, released_by: Sequence[FlagSet]) -> Record:
    """Return a step's record. Its `does` describes the wait, the action and the flags set."""
    operands, fields, step = execution.operands, execution.operands.fields, execution.operands.step
    record, parts = _action_record(execution), []
    naming = operands.machine.reporter.naming(operands.die.rank)
    if mask := fields["waitCKEMask"]:
        setters = dict.fromkeys(
            f"rank {made.touch.actor.rank}'s {made.touch.step.short_name}"
            if made.touch.actor.rank != operands.die.rank
            else made.touch.step.short_name
            for made in released_by
        )
        source = f", set by {', '.join(setters)}" if setters else ""
        parts.append(f"wait {naming.bits(operands.cke('waitCKEId'), mask)}{source}")
    if "does" in record:
        parts.append(record["does"])
    if mask := fields.get("setRmtCKEMask", 0):
        theirs = operands.machine.reporter.naming(operands.peer().rank)
        parts.append(f"set {theirs.on_peer(theirs.bits(fields['setRmtCKEId'], mask))}")
    if mask := fields.get("setCKEMask", 0):
        parts.append(
            f"set {naming.bits(operands.cke('setCKEId', step.instruction.moves_data), mask)}"
        )
    if operands.instruction.is_remote:
        record |= {"channel": fields["channelId"], "peer": operands.peer().rank}
    return {"instruction": step.id, "at": step.short_name} | record | {"does": "; ".join(parts)}
