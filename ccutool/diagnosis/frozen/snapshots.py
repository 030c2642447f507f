"""Reads stack dumps, process samples and flight recorders, and groups them by process."""

import json
import os
import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ccutool.core import limits
from ccutool.core.cleaning import clean
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Place, note
from ccutool.core.launchers import RANK_VARIABLES
from ccutool.core.wording import counted
from ccutool.files.source import Source
from ccutool.files.text import as_utf8, encoding_of
from ccutool.formats.frozen import recorders, stacks
from ccutool.formats.frozen.recorders import CallRecord
from ccutool.formats.frozen.stacks import StackDump, StackReader
from ccutool.logs.origin import origin_of
from ccutool.rules.stacks import working_thread

_SIZE_VARIABLES = ("WORLD_SIZE", "RANK_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE")
_KIND_FOLDER = re.compile(r"(?:^|/)(?:stacks|native|recorder|status)$")
_LAST_NUMBER = re.compile(r"(?<!\d)(\d{1,5})(?:_py_traceback|\.\w{1,6})?$", re.A)
_STACK_TEXT = re.compile(
    r"\s*(?:Process \d+: |(?:Current t|T)hread \w+ |pid: \d+\s+thread <)", re.A
)
_STACK_JSON = re.compile(r'\s*\[\s*\{\s*"pid"')
_SAMPLES = re.compile(r'\s*\[\s*\{\s*"host".{0,400}"processes"', re.S)
_MANIFEST = re.compile(r'\s*\{\s*"schema": ?\d+,\s*"kind": ?"collection"')
_RECORDER = re.compile(rb"\x80[\x02-\x05].{0,400}?(?:version|entries|pg_config)", re.S)
_LOG_WORDS = re.compile(r"ERROR|Traceback|Error\b")
_HEAD = 4096


class ProcessSample(NamedTuple):
    """The kernel's figures for one process at one moment."""

    time: float
    state: str
    main_cpu: float | None  # seconds
    transferred: float | None  # bytes read and written
    wchan: str


@dataclass(eq=False)
class Snapshot:
    """The stack dumps, samples and recorded calls of one process."""

    folder: str  # of its node
    place: Place
    pid: int | None = None
    inner_pid: int | None = None  # in its container
    parent: int | None = None
    title: str = ""
    host: str | None = None
    rank: int | None = None  # stated by the user, a launcher or its own file
    path_rank: int | None = None
    world_size: int | None = None
    dumps: list[StackDump] = field(default_factory=list)
    samples: list[ProcessSample] = field(default_factory=list)
    record: CallRecord | None = None
    is_damaged: bool = False  # a dump of it failed, or is cut
    helpers: list["Snapshot"] = field(default_factory=list)

    def absorb(self, other: "Snapshot") -> None:
        self.dumps += other.dumps
        self.record = self.record or other.record
        self.world_size = self.world_size or other.world_size
        self.is_damaged |= other.is_damaged


@contextmanager
def _well_formed(what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise CcuToolError(f"{what} is cut off or damaged") from None


def _text_of(source: Source) -> str:
    return as_utf8(source).take_all(limits.STACK_FILE_BYTES).decode(errors="replace")


def _variable(environment: dict[str, Any], names: tuple[str, ...]) -> int | None:
    values = (str(environment.get(name)) for name in names)
    return next((int(value) for value in values if re.fullmatch(r"\d{1,5}", value, re.A)), None)


class Snapshots:
    """Reads snapshot files, and collects one `Snapshot` per process in `by_key`."""

    def __init__(self) -> None:
        self.by_key: dict[Hashable, Snapshot] = {}
        self.notes: list[Finding] = []

    def _of(self, place: Place, pid: int | None, rank: int | None, *other: Hashable) -> Snapshot:
        """Get or create a snapshot, keyed by pid, else by rank, else by file."""
        name = place.file or ""
        folder, origin = _KIND_FOLDER.sub("", os.path.dirname(name)), origin_of(name)
        path_rank = origin.folder_rank if origin.name_rank is None else origin.name_rank
        known = path_rank if rank is None else rank
        key: Hashable
        if pid is not None:
            key = (folder, pid)
        elif known is not None:
            key = known
        else:
            key = (name, *other)
        if key not in self.by_key:
            if len(self.by_key) >= limits.PROCESSES:
                raise CcuToolError(f"more than the limit of {limits.PROCESSES:,} processes")
            self.by_key[key] = Snapshot(folder, place, pid)
        snapshot = self.by_key[key]
        snapshot.rank = snapshot.rank if rank is None else rank
        snapshot.path_rank = snapshot.path_rank if path_rank is None else path_rank
        return snapshot

    def add_dump(self, dump: StackDump, given: int | None) -> None:
        thread = working_thread(dump)
        rank = dump.rank if given is None else given
        snapshot = self._of(dump.place, dump.pid, rank, thread and (thread.id or dump.place.line))
        snapshot.title, snapshot.parent = (
            snapshot.title or dump.title,
            snapshot.parent or dump.parent,
        )
        if thread is None:
            snapshot.is_damaged = True
            return
        snapshot.place = snapshot.place if snapshot.dumps else dump.place
        snapshot.dumps.append(dump)

    def read(self, source: Source, given: int | None) -> bool:
        """Read the file and return True if it is a snapshot file; else leave it unconsumed."""
        raw, name, place = source.peek(_HEAD), os.path.basename(source.name), Place(source.name)
        if raw.startswith((b"[ERROR]", b"[INFO]")):
            return False
        numbered = _LAST_NUMBER.search(name)
        own_rank = int(numbered[1]) if numbered and given is None else given
        head = raw.decode(encoding_of(raw), "replace")
        if _RECORDER.match(raw):
            self._read_recorder(source, self._of(place, None, own_rank))
        elif status := recorders.STATUS_NAME.match(name):
            if not name.endswith(".tmp"):
                snapshot = self._of(place, int(status[3]), int(status[1]))
                snapshot.world_size, snapshot.is_damaged = int(status[2]), True
                snapshot.record = recorders.from_status(_text_of(source), int(status[2]), place)
                snapshot.is_damaged = False
        elif _STACK_JSON.match(head):
            self._read_json_stacks(source, given)
        elif _SAMPLES.match(head):
            with _well_formed("the table of processes"):
                self._read_samples(json.loads(_text_of(source)), place)
        elif _MANIFEST.match(head):
            with _well_formed("the manifest"):
                self._read_manifest(json.loads(_text_of(source)), place)
        elif stacks.is_failed_dump(head) and origin_of(name).name_rank is not None:
            self._of(place, None, given).is_damaged = True
        else:
            rank = own_rank if name.endswith("_py_traceback") else given
            return bool(_STACK_TEXT.match(head)) and self._read_stacks(source, rank)
        return True

    def _read_recorder(self, source: Source, snapshot: Snapshot) -> None:
        from ccutool.formats.frozen.pickles import plain_data

        was_damaged, snapshot.is_damaged = snapshot.is_damaged, True
        data = plain_data(source.take_all(limits.PICKLE_BYTES))
        snapshot.record = recorders.from_recorder(data, Place(source.name))
        snapshot.is_damaged = was_damaged

    def _read_json_stacks(self, source: Source, given: int | None) -> None:
        place = Place(source.name, line=1)
        try:
            with _well_formed("py-spy's JSON"):
                dump = stacks.dump_from_json(json.loads(_text_of(source)), place)
        except CcuToolError as error:
            self.notes.append(note(Code.INCOMPLETE_DUMP, f"Passed over a file: {error}").at(place))
            dump = StackDump(place)
        self.add_dump(dump, given)

    def _read_stacks(self, source: Source, given: int | None) -> bool:
        """Read a text file of stacks. Return False to leave a long file or a log to `LogReader`."""
        raw = source.peek(_HEAD)
        raw = source.peek(64 * _HEAD) if len(raw) == _HEAD else raw
        text = raw.decode(encoding_of(raw), "replace")
        if len(raw) == 64 * _HEAD or (_LOG_WORDS.search(text) and not stacks.is_failed_dump(text)):
            return False
        reader = StackReader(source.name)
        for number, line in enumerate(text.splitlines(), 1):
            reader.feed(line if line.isascii() and line.isprintable() else clean(line), number)
        for dump in reader.dumps() or [StackDump(Place(source.name))]:
            self.add_dump(dump, given)
        return True

    def _read_samples(self, samples: Any, place: Place) -> None:
        for sample in samples:
            for each in sample["processes"]:
                environment = each.get("env") or {}
                snapshot = self._of(place, int(each["pid"]), _variable(environment, RANK_VARIABLES))
                snapshot.host, snapshot.parent = str(sample["host"]), int(each["ppid"])
                snapshot.title = " ".join(map(str, each.get("cmdline") or []))
                snapshot.world_size = _variable(environment, _SIZE_VARIABLES)
                snapshot.inner_pid = int(each.get("inner_pid") or 0) or None
                snapshot.is_damaged |= bool(each.get("stack_error"))
                cpu, read, written = (each.get(key) for key in ("main_cpu_s", "rchar", "wchar"))
                snapshot.samples.append(
                    ProcessSample(
                        float(sample["time"]),
                        str(each["state"])[:1].upper(),
                        None if cpu is None else float(cpu),
                        None if None in (read, written) else float(read + written),
                        str(each.get("wchan") or ""),
                    )
                )

    def _read_manifest(self, manifest: Any, place: Place) -> None:
        for problem in manifest["problems"][:3]:
            text, remedy = f"On {manifest['host']}: {problem['what']}", str(problem["remedy"])
            self.notes.append(note(Code.NOT_COLLECTED, text, advice=remedy).at(place))
        if kills := manifest["node"].get("oom_kills"):
            text = (
                f"On {manifest['host']}, the OOM killer has ended "
                f"{counted(int(kills), 'process', 'processes')} of the job's control group, "
                f"perhaps before this run"
            )
            self.notes.append(note(Code.KERNEL_MESSAGE, text).at(place))
        for line in manifest["node"].get("kernel_messages", [])[-3:]:
            text = f"The kernel of {manifest['host']} logged, perhaps of another job: {line}"
            self.notes.append(note(Code.KERNEL_MESSAGE, text).at(place))
