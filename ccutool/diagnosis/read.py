"""Reads every input once, each file with the first reader of `_READERS` that takes it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ccutool.codec.items import Found
from ccutool.codec.kinds.dumps import is_window_file
from ccutool.codec.text_input import from_hex, may_hold_queue, text_kind
from ccutool.core import limits
from ccutool.core.cleaning import ESCAPES
from ccutool.core.codes import Code
from ccutool.core.errors import CcuToolError
from ccutool.core.findings import Finding, Place, Quote, note, warning
from ccutool.core.wording import counted
from ccutool.diagnosis.frozen.snapshots import Snapshots
from ccutool.diagnosis.identify.hosts import with_hosts_apart, without_copies
from ccutool.diagnosis.identify.process import Process
from ccutool.diagnosis.identify.restarts import processes_of
from ccutool.diagnosis.moe.folders import DumpFolders
from ccutool.diagnosis.queues.claims import DumpFile
from ccutool.diagnosis.queues.groups import drop_shared_folder_ranks
from ccutool.files.source import Input, Progress, Source, input_name
from ccutool.files.text import encoding_of
from ccutool.files.walk import Walker
from ccutool.formats.dumps.exception import resembles_exception_dump
from ccutool.formats.dumps.window import SharedExperts
from ccutool.formats.queue import area_layout
from ccutool.formats.queue.area import Area, parse_area
from ccutool.logs.attribution import FileAttribution, WriterTable
from ccutool.logs.folding import Policies
from ccutool.logs.origin import origin_of
from ccutool.logs.reader import LogReader, Skipped

# How ccutool's own outputs begin. They quote log lines, and must not be read as logs.
_OWN_OUTPUT = re.compile(
    r'\s*\{\s*"(?:schema": ?\d+,\s*"(?:verdict|kind)|kind": ?"\w+",\s*"file|'
    r'\$schema": "[^"]*sarif-schema-2\.1\.0\.json|code": ?"[a-z-]+",\s*"severity|traceEvents)"'
    r'|schema = \d+\s+kind = "|\s*(?:<!DOCTYPE html>\s*)?<!-- ccutool report'
    r"|(?:ccutool: [^\n]*\n)*(?:FAULT|UNKNOWN|SUSPECT|OK|DEADLOCK): "
    r".*\n(?:Next\r?\n|  finding  |Timeline)"
    r"|NO FAILURE: Nothing failed ",
    re.S,
)
_OPERATOR_DUMP = re.compile(r"mc2_exception_info_(\w+)\.")


@dataclass
class Evidence:
    """Everything that was read from the inputs."""

    device_dumps: DumpFolders
    snapshots: Snapshots = field(default_factory=Snapshots)
    processes: list[Process] = field(default_factory=list)
    dump_files: list[DumpFile] = field(default_factory=list)
    skipped: Skipped = field(default_factory=Skipped)
    unrecognised: list[str] = field(default_factory=list)
    own_outputs: list[str] = field(default_factory=list)
    unread_dumps: dict[str, str] = field(default_factory=dict)  # each file's operator
    copies: Finding | None = None
    doubts: list[Finding] = field(default_factory=list)
    errors: list[CcuToolError] = field(default_factory=list)
    shows_a_job: bool = False

    @property
    def is_whole(self) -> bool:
        """False if something could not be read, which rules out `ok` and `no-failure`."""
        return not (self.errors or self.skipped.any_damaged or self.device_dumps.warnings)

    def notes(self) -> Iterator[Finding]:
        """Yield notes and warnings about the parts of the input that were not used."""
        if lines := self.skipped.first_few:
            text = f"Skipped {counted(self.skipped.count, 'line')} that could not be read whole"
            yield warning(
                Code.SKIPPED_LINE,
                text,
                evidence=[Quote(line.place, line.message) for line in lines],
            ).at(lines[0].place)
        if names := self.unrecognised:
            text = f"Found no error, dump or sign of a job in {counted(len(names), 'file')}"
            yield note(Code.UNRECOGNISED_FILE, text, file=names[0], evidence=names[:3])
        if names := self.own_outputs:
            text = f"Passed over {counted(len(names), 'file')} that ccutool itself wrote"
            yield note(Code.UNRECOGNISED_FILE, text, file=names[0], evidence=names[:3])
        if names := list(self.unread_dumps):
            text = f"Passed over {counted(len(names), 'dump')} of {self.unread_dumps[names[0]]}"
            yield warning(Code.UNRECOGNISED_FILE, f"{text}, in a layout not known", file=names[0])
        yield from filter(None, [self.copies])
        yield from self.doubts[:1]
        yield from self.snapshots.notes[:6]
        yield from self.device_dumps.warnings[:3]


def is_own_output(source: Source) -> bool:
    head = source.peek(16)
    if head.startswith((b"[ERROR]", b"[INFO]")):
        return False
    head = source.peek(16384)
    return _OWN_OUTPUT.match(ESCAPES.sub("", head.decode(encoding_of(head), "replace"))) is not None


class _Reading:
    def __init__(self, given_ranks: Mapping[str, int], shared: SharedExperts) -> None:
        self.evidence = Evidence(DumpFolders(shared))
        self.table = WriterTable()
        self.root = ""
        self.unused_ranks = set(given_ranks)
        self._given_ranks = given_ranks
        self._policies = Policies()
        self._areas = 0

    def _given(self, name: str) -> int | None:
        """Return the rank that the user gave for this file, or for the nearest folder above it."""
        covering = [
            key
            for key in self._given_ranks
            if (os.path.abspath(name) + os.sep).startswith(os.path.abspath(key) + os.sep)
        ]
        self.unused_ranks.difference_update(covering)
        return self._given_ranks[max(covering, key=len)] if covering else None

    def visit(self, source: Source) -> None:
        given = self._given(source.name)
        if not any(reader(self, source, given) for reader in _READERS):
            self.evidence.unrecognised.append(source.name)

    def moe_files(self, source: Source, given: int | None) -> bool:
        if self.evidence.device_dumps.passes_over(source):
            return True
        if is_window := is_window_file(source):
            self.evidence.device_dumps.add_window(source)
        elif other := _OPERATOR_DUMP.match(os.path.basename(source.name)):
            self.evidence.unread_dumps[source.name] = other[1]
            return True
        return is_window

    def frozen_processes(self, source: Source, given: int | None) -> bool:
        return self.evidence.snapshots.read(source, given)

    def logs_and_memory(self, source: Source, given: int | None) -> bool:
        kind = text_kind(source)
        if kind == "log" and is_own_output(source):
            self.evidence.own_outputs.append(source.name)
            return True
        # Checksum lists and pid files are hex too, but far too short for an area.
        if kind == "log" or (kind == "hex" and not may_hold_queue(source)):
            attribution = FileAttribution(self.table, source.name, self.root, given)
            reader = LogReader(attribution, self._policies, self.evidence.skipped)
            reader.read(source)
            self.evidence.shows_a_job |= reader.shows_a_job
            for dump in reader.stacks:
                self.evidence.snapshots.add_dump(dump, given)
            return reader.recognised or reader.shows_a_job or bool(reader.stacks)
        return self._dump(from_hex(source) if kind == "hex" else source, given)

    def _dump(self, source: Source, given: int | None) -> bool:
        from ccutool.codec.kinds.area import is_whole_area
        from ccutool.codec.scan import scan

        file = DumpFile(origin_of(source.name, self.root), given, [])
        self.evidence.dump_files.append(file)
        head = source.peek(area_layout.SIZE + 1)
        is_exception = resembles_exception_dump(head)
        items: Iterable[Found]
        if is_exception:
            items = self.evidence.device_dumps.add_exception(source)
        else:
            items = scan(source, loose=False)
        for found in items:
            if isinstance(found.value, Area):
                exts = found.value.exts
                exts |= {slot: (ext.compact(), place) for slot, (ext, place) in exts.items()}
                file.areas.append((found.value, found.extra.get("context")))
            self._areas += 1
            if self._areas > limits.AREAS:
                raise CcuToolError(f"more than the limit of {limits.AREAS:,} areas")
        if not (file.areas or is_exception) and is_whole_area(head):
            file.areas.append((parse_area(head[: area_layout.SIZE], Place(source.name, 0)), None))
        return is_exception or bool(file.areas)


# Each says whether the file was its own. Only the last may read a file that turns out not to be.
_READERS = (_Reading.moe_files, _Reading.frozen_processes, _Reading.logs_and_memory)


def read_evidence(
    inputs: Iterable[Input],
    given_ranks: Mapping[str, int],
    shared: SharedExperts,
    progress: Progress | None = None,
) -> Evidence:
    reading = _Reading(given_ranks, shared)
    walker, evidence = Walker(reading.visit, progress), reading.evidence
    for item in inputs:
        reading.root = input_name(item)
        walker.walk(item)
    if reading.unused_ranks and not walker.errors:
        raise CcuToolError(
            "a rank is given for this, but it is not among the inputs", min(reading.unused_ranks)
        )
    writers, evidence.copies = without_copies(reading.table.finished())
    writers, mixed = with_hosts_apart(writers)
    evidence.doubts += filter(None, [mixed])
    for writer in writers:
        processes, doubt = processes_of(writer)
        writer.events = []
        evidence.processes += processes
        evidence.doubts += filter(None, [doubt])
    drop_shared_folder_ranks(evidence.processes, evidence.dump_files)
    evidence.errors = walker.errors
    return evidence
