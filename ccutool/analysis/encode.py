"""Bytes from call lines, and from the records that `decode` writes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from ccutool.analysis import checks
from ccutool.errors import CcuToolError, located
from ccutool.files.documents import any_case, mapping, required, sequence, table
from ccutool.findings import Finding, Record
from ccutool.formats import area_layout, ccu, enums, ext, message, sqe, structs
from ccutool.formats.area_layout import AreaImage
from ccutool.formats.calls import assemble
from ccutool.formats.enums import TYPE
from ccutool.formats.ext import Ext, number_list
from ccutool.formats.lines import Signature, bind, split_words
from ccutool.formats.message import Message
from ccutool.formats.sqe import Sqe
from ccutool.words import U32, U64, choose, integer, quote

_WHERE = ("kind", "file", "offset", "line")
_IN_AREA = ("slot", "queue", "commit", "finished", "finalized", "send_name", "recv_name")
_CCU_DERIVED = "type dtype op output_dtype algorithm send recv bytes rebuilt_bytes consistent"
_AREA_KEYS = (
    "layout size address complete messages control commit_stats wait_stats control_stats "
    "snapshot_total snapshots counters commit_marked context"
)
_KEYS: dict[str, tuple[str, ...]] = {
    "msg": ("state", *message.KEYS, *ext.ARRAYS, *_IN_AREA),
    "ext": ("state", "ranks", *ext.ARRAYS, "valid", "xor", "slot"),
    "area": tuple(_AREA_KEYS.split()),
    "sqe": (
        "form",
        "taskId",
        "info",
        "fusion",
        "credit",
        "args",
        *sqe.INFO_LIMITS,
        *sqe.FUSION_LIMITS,
    ),
    "ccu": ("xn", "turn", "table", "send_name", "recv_name", *_CCU_DERIVED.split()),
    **{kind: tuple(structs.keys_of(kind)) for kind in structs.LAYOUTS},
}
_CALL = Signature(" ".join(f"{key}=" for key in _KEYS["msg"]) + " +commit")


def split_calls(arguments: Iterable[str]) -> list[list[str]]:
    """The words of each call. A call may be one argument or several: a type starts the next."""
    calls: list[list[str]] = []
    for argument in arguments:
        for index, word in enumerate(split_words(argument)):
            starts = "=" not in word and word.lower() != "commit"
            if not calls or (starts and (index == 0 or TYPE.find(word) is not None)):
                calls.append([])
            calls[-1].append(word)
    return calls


def call_record(words: list[str]) -> Record:
    """The record that a call line stands for, with the client's defaults filled in."""
    typed = "=" not in words[0]
    if typed and TYPE.find(words[0]) is None and not words[0][:1].isdigit():
        choose(words[0], "call", TYPE.names.values())
    values = dict(bind(words[0] if typed else "call", words[typed:], _CALL).values)
    if typed and "type" in values:
        raise CcuToolError("type is given twice")
    msg, _ = assemble(TYPE.parse(words[0] if typed else required(values, "type")), values)
    defaults = {key: getattr(msg, key) for key in ("type", "op", "repeat", "recv")}
    return values | defaults


def keyed_record(kind: str, arguments: Iterable[str]) -> Record:
    """A record of any kind from `key=value` words."""
    kind = choose(kind, "format", (key for key in _KEYS if key != "area"))
    signature = Signature(" ".join(f"{key}=" for key in _KEYS[kind]))
    words = [word for argument in arguments for word in split_words(argument)]
    return {"kind": kind, **bind(kind, words, signature).values}


class Encoder:
    """Turns records into bytes. What follows an `area` record and has a slot goes into it."""

    def __init__(self, raw: bool = False) -> None:
        self.warnings: list[Finding] = []
        self._raw = raw
        self._kinds: set[str] = set()
        self._parts: list[bytes] = []
        self._area: tuple[AreaImage, int] | None = None

    def add(self, record: object) -> None:
        kind = choose(any_case(mapping(record, "a record"), "kind", "msg"), "kind", _KEYS)
        self._kinds.add(kind)
        given = table(record, "a record", (*_KEYS[kind], *_WHERE))
        values = {key: value for key, value in given.items() if value is not None}
        if self._area and kind in ("msg", "ext") and "slot" in values:
            self._put_in_area(self._area[0], kind, values)
            return
        self._close_area()
        if kind == "area":
            self._area = _area_image(values)
        else:
            self._parts.append(self._pack(kind, values))

    def _pack(self, kind: str, values: dict[str, Any]) -> bytes:
        if kind == "msg":
            lists = {name: values[name] for name in ("state", *ext.ARRAYS) if name in values}
            with_ext = bool(lists.keys() - {"state"})
            return self._message(values) + (self._ext(lists) if with_ext else b"")
        if kind == "ext":
            return self._ext(values)
        if kind == "sqe":
            return Sqe.from_values(values).pack()
        if kind == "ccu":
            return ccu.pack(number_list(required(values, "xn"), "xn"))
        return structs.build_struct(kind, values)

    def _seal(self, values: Mapping[str, Any]) -> int | None:
        """The `valid` word that the record's state stands for; None if it is empty."""
        state = choose(values.get("state", "pending"), "state", message.STATES)
        if "state" not in values or state in message.DAMAGED:
            was_read = integer(values.get("valid", 0), "valid") == message.READ
            if state in message.DAMAGED:
                self.warnings.append(checks.resealed(f"A {state} record is sealed as a good one"))
            return message.READ if was_read else message.MASK
        return {"pending": message.MASK, "consumed": message.READ}.get(state)

    def _message(self, values: dict[str, Any]) -> bytes:
        required(values, "type")
        msg = Message.from_values({key: values[key] for key in message.KEYS if key in values})
        if not self._raw or not {"valid", "xor"} <= values.keys():
            if (valid := self._seal(values)) is None:
                return _nothing(replace(msg, valid=0, xor=0).pack())
            given = {
                key: getattr(msg, key) for key in ("valid", "xor") if self._raw and key in values
            }
            msg = replace(msg.sealed(valid), **given)
        self.warnings += [found for found in checks.check_message(msg) if found.severity != "error"]
        return msg.pack()

    def _ext(self, values: dict[str, Any]) -> bytes:
        extension = Ext.from_values(values)
        if integer(values.get("ranks", extension.ranks), "ranks") != extension.ranks:
            raise CcuToolError(f"ranks is {values['ranks']}, but each list has {extension.ranks}")
        if self._raw and "valid" in values and "xor" in values:
            valid, stored = (integer(values[key], key) for key in ("valid", "xor"))
            return replace(extension, valid=valid, xor=stored).pack()
        if (seal := self._seal(values)) is None:
            return _nothing(extension.pack())
        self.warnings += checks.check_ext(extension)
        return extension.sealed(seal).pack()

    def _put_in_area(self, image: AreaImage, kind: str, values: dict[str, Any]) -> None:
        slot = integer(values["slot"], "slot", 0, area_layout.SLOTS - 1)
        if kind == "ext":
            start = area_layout.ext_offset(slot)
            image.data[start : start + ext.SIZE] = self._ext(values)
        else:
            queue = integer(values.get("queue", 0), "queue", 0, area_layout.QUEUES - 1)
            image.put_message(self._message(values), slot, queue)

    def _close_area(self) -> None:
        if self._area:
            self._parts.append(self._area[0].data[: self._area[1]])
        self._area = None

    @property
    def only_kind(self) -> str | None:
        """The format to read the result back as, where it is all of one that has no signature."""
        return (
            next(iter(self._kinds)) if len(self._kinds) == 1 and "msg" not in self._kinds else None
        )

    def result(self) -> bytes:
        self._close_area()
        if not self._parts:
            raise CcuToolError("there is nothing to encode")
        return b"".join(self._parts)


def _nothing(data: bytes) -> bytes:
    if any(data):
        raise CcuToolError("the state is empty, but not every field is 0")
    return data


def _area_image(values: Mapping[str, Any]) -> tuple[AreaImage, int]:
    image = AreaImage()
    multi = choose(values.get("layout", "single"), "layout", ("single", "multi")) == "multi"
    queues = area_layout.MULTI if multi else area_layout.SINGLE
    last = queues["commit"].size // area_layout.CELL - 1

    def store(name: str, index: object, key: str, value: object) -> None:
        at = queues[name].offset + integer(index, "a slot", 0, last) * area_layout.CELL
        area_layout.COUNTER.write(image.data, key, integer(value, name), at)

    for name, counts in table(
        values.get("counters", {}), "counters", ("commit", "finished")
    ).items():
        for index, count in mapping(counts or {}, name).items():
            store(name, index, "cnt", count)
    for index in sequence(values.get("commit_marked", []), "commit_marked"):
        store("commit", index, "valid", area_layout.COMMIT_VALID)
    for key, value in table(
        values.get("control", {}), "control", area_layout.CONTROL.fields
    ).items():
        image.set_control(key, integer(value, key, 0, 255))
    for name in ("commit_stats", "wait_stats", "control_stats"):
        types = enums.CONTROLS if name == "control_stats" else range(area_layout.TYPE_STATS)
        for type_, count in mapping(values.get(name, {}), name).items():
            if TYPE.parse(type_) not in types:
                raise CcuToolError(f"{name} has no counter for {quote(type_)}")
            image.set_counter(name, types.index(TYPE.parse(type_)), integer(count, name))
    snapshots = sequence(values.get("snapshots", []), "snapshots")
    total = integer(values.get("snapshot_total", len(snapshots)), "snapshot_total", len(snapshots))
    image.set_counter("snapshots", 0, total - len(snapshots))
    for type_ in snapshots:
        image.add_snapshot(TYPE.parse(type_, high=U64))
    short = values.get("size") == area_layout.SIZE_2024
    return image, area_layout.SIZE_2024 if short else area_layout.SIZE


def encode_calls(arguments: Iterable[str], raw: bool = False) -> Encoder:
    encoder = Encoder(raw)
    calls = split_calls(arguments)
    for number, words in enumerate(calls, 1):
        with located(f"call {number}"):
            record = call_record(words)
            if not raw and (given := sorted({"valid", "xor"} & record.keys())):
                encoder.warnings.append(
                    checks.resealed(f"Sealing sets {' and '.join(given)} itself")
                )
            encoder.add(record)
    return encoder


def ccu_records(
    arguments: Iterable[str], target: ccu.Target, warnings: list[Finding]
) -> Iterator[Record]:
    """A record for each turn of each call, numbered through the launch."""
    integer(target.ranks, "ranks", 1, U32)
    integer(target.rank, "rank", 0, target.ranks - 1)
    turn = tables = 0
    for number, words in enumerate(split_calls(arguments), 1):
        with located(f"call {number}"):
            values = call_record(words)
            msg, extension = assemble(values["type"], values)
            if msg.type == enums.FINALIZE:
                yield {"kind": "ccu", "turn": turn, "xn": [hex(ccu.FINALIZE)]}
                turn = tables = 0
                continue
            integer(msg.repeat, "repeat", 1, 255)
            warnings += checks.client_size_warning(msg.dtype)
            for repeat in range(msg.repeat):
                xn = ccu.turn_words(msg, extension, repeat, tables, target)
                record: Record = {"kind": "ccu", "turn": turn, "xn": [hex(word) for word in xn]}
                if extension:
                    rows = ccu.table_rows(extension, msg.dtype, repeat)
                    record["table"] = [[hex(word) for word in row] for row in rows]
                    tables += 1
                turn += 1
                yield record
