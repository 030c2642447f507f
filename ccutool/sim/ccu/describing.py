"""Describes an executed instruction in plain words, for `--steps` and `--trace`."""

from collections.abc import Sequence

from ccutool.core.findings import Record
from ccutool.sim.ccu.actions import Acting
from ccutool.sim.ccu.arithmetic import transfer_fold
from ccutool.sim.ccu.flags import FlagSet
from ccutool.sim.ccu.operands import Extent, Operands


def mark_of(operands: Operands) -> str:
    """Return the character that stands for an instruction in the timeline."""
    op = operands.instruction.op
    if op and op.ends and operands.leaves_rank:
        return ">" if op.ends[0].remote else "<"
    if operands.touch.step.moves_data:
        return "="
    if operands.instruction.is_remote:
        return "n"
    return "w" if operands.fields["waitCKEMask"] else "#"


def _range_text(extent: Extent, length: int, rank: int) -> str:
    text = extent.store.range_text(extent.start, extent.start + length)
    return text if extent.store.rank == rank else f"rank {extent.store.rank}'s {text}"


def moved_record(operands: Operands, extents: Sequence[Extent], length: int) -> Record:
    """Return the step record of a transfer or a reduction."""
    if not extents:
        return {"does": "move nothing", "bytes": 0}
    instruction = operands.instruction
    target, *sources = (_range_text(extent, length, operands.die.rank) for extent in extents)
    if instruction.buffer_fields:
        verb, sources = (instruction.name or "").lower(), [target, *sources]
    else:
        fold = transfer_fold(instruction)
        verb = f"reduce ({fold[1]})" if fold else "copy"
    source = ", ".join(sources)
    return {"does": f"{verb} {target} <- {source}", "to": target, "from": source, "bytes": length}


def _action_record(acting: Acting) -> Record:
    operands, fields = acting.operands, acting.operands.fields
    if operands.touch.step.moves_data:
        return moved_record(operands, acting.extents, acting.length)
    if fields.get("clearMask"):
        return {"does": f"clear cke{operands.cke('clearCKEId')}:{fields['clearMask']:#x}"}
    if not operands.instruction.is_remote:
        return {}
    peer = f"rank {operands.peer().rank}'s"
    if "rmtCKEId" in fields:
        return {"does": f"notify {peer} cke{fields['rmtCKEId']}:{acting.sent:#x}"}
    register = f"x{fields['rmtXnId']}" if "rmtXnId" in fields else f"g{fields['rmtGSAId']}"
    value = operands.machine.value_text(acting.sent, operands.die.rank)
    return {"does": f"send {peer} {register} <- {value}", "value": hex(acting.sent)}


def step_record(acting: Acting, released_by: Sequence[FlagSet]) -> Record:
    """Return a step's record. Its `does` describes the wait, the action and the flags set."""
    operands, fields, step = acting.operands, acting.operands.fields, acting.operands.touch.step
    record, parts = _action_record(acting), []
    if mask := fields["waitCKEMask"]:
        setters = dict.fromkeys(
            f"rank {made.touch.actor.rank}'s {made.touch.step.short_name}"
            if made.touch.actor.rank != operands.die.rank
            else made.touch.step.short_name
            for made in released_by
        )
        source = f", set by {', '.join(setters)}" if setters else ""
        parts.append(f"wait cke{operands.cke('waitCKEId')}:{mask:#x}{source}")
    if "does" in record:
        parts.append(record["does"])
    if mask := fields.get("setRmtCKEMask", 0):
        parts.append(f"set its cke{fields['setRmtCKEId']}:{mask:#x}")
    if mask := fields.get("setCKEMask", 0):
        parts.append(f"set cke{operands.cke('setCKEId', step.moves_data)}:{mask:#x}")
    if operands.instruction.is_remote:
        record |= {"channel": fields["channelId"], "peer": operands.peer().rank}
    return {"instruction": step.id, "at": step.short_name} | record | {"does": "; ".join(parts)}
