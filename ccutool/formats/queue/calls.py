"""Converts between call lines and the messages that the client assembles from them."""

from collections.abc import Mapping

from ccutool.formats import enums
from ccutool.formats.queue import ext, message
from ccutool.formats.queue.ext import Ext
from ccutool.formats.queue.message import Message

_WITHOUT_OP = (enums.ALLGATHER, enums.ALLTOALL, enums.ALLTOALLV)


def assemble(type_: int, values: Mapping[str, object]) -> tuple[Message, Ext | None]:
    """The unsealed message of a call, with the client's defaults, and alltoallv's HcclMsgExt."""
    fields: dict[str, object] = {"type": type_}
    if type_ not in enums.CONTROLS or type_ == enums.BARRIER:
        fields["repeat"] = 1
    if type_ in _WITHOUT_OP:
        fields["op"] = enums.NO_OP
    if type_ == enums.BATCH_WRITE and "send" in values:
        fields["recv"] = values["send"]
    fields |= {key: value for key, value in values.items() if key in message.KEYS}
    has_lists = type_ == enums.ALLTOALLV or any(name in values for name in ext.ARRAYS)
    return Message.from_values(fields), Ext.from_values(values) if has_lists else None


def call_line(msg: Message, extension: Ext | None = None) -> str:
    """The scenario line that makes this collective's message."""
    keys = ["send", "recv", *([] if extension else ["count"]), "dtype"]
    if msg.type in enums.REDUCTIONS or msg.op != enums.NO_OP:
        keys.append("op")
    keys += [key for key in ("stride", "tiling") if getattr(msg, key)]
    keys += ["repeat"] if msg.repeat != 1 else []
    words = [msg.name, *(f"{key}={msg.shown(key)}" for key in keys)]
    if extension:
        lists = zip(ext.ARRAYS, extension.arrays, strict=True)
        words += [f"{name}={','.join(map(str, array))}" for name, array in lists]
    return " ".join(words)
