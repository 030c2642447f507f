"""Reads the files in `extra-info/data-dump/DEVICE/`, and picks each device's latest dump."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ccutool.codec.format import Reading
from ccutool.codec.items import Found
from ccutool.codec.kinds.dumps import DumpContents, each_item, read_window
from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Place, warning
from ccutool.core.thresholds import HOUR, SAME_DUMPING
from ccutool.core.wording import counted
from ccutool.files.source import Source
from ccutool.formats.dumps.window import ExpertIds, MoeWindow, SharedExperts
from ccutool.logs.clock import name_seconds

_NAME = re.compile(r"(?:mc2_)?exception_info\w*\.(\d+\.\d+)\.(\d{16,17})(?:\.\w+)?")
_EXTRACT = re.compile(r"exception_info\..*\.(?:input|output|workspace|space|buffer)\.\d")
_KERNEL_FILE = re.compile(r"([A-Za-z0-9]+)_.*(?:_host\.o|\.o|\.json)(?:\.gz)?")
_TIME_ZONES = 14 * HOUR


@dataclass
class DeviceDump:
    """One dump file of a device: an MoE window file or an exception dump."""

    place: Place
    task: str | None  # stream and task, which pair a window's file with its exception dump
    time: float | None
    is_utc: bool
    window: MoeWindow | None = None
    operator: str | None = None  # where the file's own name gives it
    inputs: dict[int, ExpertIds] = field(default_factory=dict)
    cut_rank: int | None = None  # the rank of a dump that ends before its window

    @property
    def folder(self) -> str:
        return os.path.dirname(self.place.file or "")

    @property
    def host(self) -> str:
        return (
            os.path.dirname(self.folder)
            .removesuffix("data-dump")
            .rstrip("/")
            .removesuffix("extra-info")
            .rstrip("/")
        )

    @property
    def device(self) -> int | None:
        name = os.path.basename(self.folder)
        return int(name) if name.isascii() and name.isdigit() and len(name) < 6 else None

    @property
    def slack(self) -> float:
        """The most seconds by which its time may differ from a log written at the same moment."""
        return SAME_DUMPING + _TIME_ZONES * self.is_utc


def _dump_at(place: Place, is_window_file: bool) -> DeviceDump:
    if not (match := _NAME.fullmatch(os.path.basename(place.file or ""))):
        return DeviceDump(place, None, None, False)
    in_microseconds = len(match[2]) == 16  # as it was in 2024
    time = int(match[2]) / 1e6 if in_microseconds else name_seconds(match[2])
    return DeviceDump(place, match[1], time, is_window_file or in_microseconds)


def _newest(dumps: list[DeviceDump]) -> DeviceDump | None:
    return max(dumps, key=lambda dump: dump.time or 0, default=None)


class DumpFolders:
    """Collects the window files and exception dumps of all devices."""

    def __init__(self, shared: SharedExperts) -> None:
        self.warnings: list[Finding] = []
        self.dumps: list[DeviceDump] = []
        self._reading = Reading(shared=shared)
        self._operators: dict[str, set[str]] = defaultdict(set)

    def passes_over(self, source: Source) -> bool:
        """True for extracts and kernel files, which are skipped. Notes a kernel file's operator."""
        folder, name = os.path.split(source.name)
        if (kernel := _KERNEL_FILE.fullmatch(name)) and (
            "_host.o" in name or "data-dump" in folder
        ):
            self._operators[folder].add(kernel[1])
            return True
        return _EXTRACT.match(name) is not None

    def add_window(self, source: Source) -> None:
        for found in read_window(source, self._reading):
            if isinstance(found, Found) and isinstance(found.value, MoeWindow):
                dump = _dump_at(found.place, True)
                dump.window, dump.operator = (
                    found.value,
                    os.path.basename(source.name).split(".")[0].rpartition("_")[2],
                )
                self.dumps.append(dump)

    def add_exception(self, source: Source) -> list[Found]:
        """Read an exception dump, and return the message areas in it."""
        contents, dump = (
            DumpContents(source, self._reading, thorough=False),
            _dump_at(Place(source.name, 0), False),
        )
        cuts = [each for each in each_item(source, contents.use) if isinstance(each, Finding)]
        self.warnings += cuts
        dump.inputs = contents.inputs
        if contents.window and isinstance(contents.window.value, MoeWindow):
            dump.place, dump.window = contents.window.place, contents.window.value
        elif cuts and contents.context:
            dump.cut_rank = contents.context.rank
        self.dumps.append(dump)
        return contents.areas

    def _latest_of(self, dumps: list[DeviceDump]) -> DeviceDump | None:
        """Return a device's newest MoE dump, with the expert ids of the same fault attached."""
        exceptions = [dump for dump in dumps if dump.operator is None]
        own_file, exception = (
            _newest([dump for dump in dumps if dump.operator]),
            _newest(exceptions),
        )
        partner = own_file and _newest([dump for dump in exceptions if dump.task == own_file.task])
        if (
            own_file
            and own_file.window
            and not (partner and exception and exception is not partner and exception.window)
        ):
            ids_input = 2 if (own_file.operator or "").endswith("V3") else 1
            own_file.window.ids = partner.inputs.get(ids_input) if partner else None
            return (
                replace(own_file, time=partner.time, is_utc=partner.is_utc) if partner else own_file
            )
        if exception is None:
            return None
        operators, window = self._operators[exception.folder], exception.window
        is_moe = (
            any(name.startswith("MoeDistribute") for name in operators)
            if operators
            else bool(window and window.layout)
        )
        if window:
            window.ids = exception.inputs.get(1)
        return exception if is_moe else None

    def latest(self, belongs: Callable[[DeviceDump], bool]) -> list[DeviceDump]:
        """Return each device's newest MoE dump among those that `belongs` accepts.

        Outside a device's folder, each file or pair of files counts as a device of its own.
        """
        by_device: dict[object, list[DeviceDump]] = defaultdict(list)
        for dump in filter(belongs, self.dumps):
            by_device[
                dump.folder if dump.device is not None else (dump.folder, _own_key(dump))
            ].append(dump)
        return list(filter(None, map(self._latest_of, by_device.values())))


def _own_key(dump: DeviceDump) -> object:
    """Return a key shared by a window file and its exception dump: task, seconds, milliseconds."""
    match = _NAME.fullmatch(os.path.basename(dump.place.file or ""))
    return (match[1], match[2][-5:]) if match else dump.place.file


def without_stale(dumps: list[DeviceDump]) -> tuple[list[DeviceDump], list[Finding]]:
    """Return the dumps, less those much older than their own host's newest, and warnings."""
    newest: dict[tuple[str, bool], float] = defaultdict(float)
    for dump in dumps:
        newest[dump.host, dump.is_utc] = max(newest[dump.host, dump.is_utc], dump.time or 0)
    stale = [
        dump
        for dump in dumps
        if dump.time and newest[dump.host, dump.is_utc] - dump.time > SAME_DUMPING
    ]
    kept = [dump for dump in dumps if dump not in stale]
    warnings = []
    if stale:
        text = (
            f"Set aside {counted(len(stale), 'dump')} over an hour older than the others of the "
            f"same host, as of an earlier run"
        )
        warnings.append(
            warning(Code.MOE_DOUBT, text, evidence=[str(dump.place.file) for dump in stale[:3]]).at(
                stale[0].place
            )
        )
    for is_utc in (False, True):
        times = [time for (_, utc), time in newest.items() if time and utc == is_utc]
        if times and max(times) - min(times) > SAME_DUMPING:
            warnings.append(
                warning(
                    Code.MOE_DOUBT,
                    "The hosts' dumps are over an hour apart: they may be of different runs",
                )
            )
    return kept, warnings
