"""One node's evidence, packed as a .tar.gz under a folder named for the host."""

import io
import json
import os
import re
import tarfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from ccutool import __version__
from ccutool.core import limits
from ccutool.core.errors import os_cause
from ccutool.core.findings import SCHEMA, Record
from ccutool.core.wording import counted
from ccutool.live import job_files, sampling
from ccutool.live.finding import JobProcess
from ccutool.live.node import node_facts

_AT_ONCE, _MOST_NATIVE = 8, 4
_DENIED = re.compile(r"permi|denied", re.I)
_PTRACE = (
    "Run it as root; in a container, add the capability SYS_PTRACE. Without that, start the job "
    "with TORCH_HCCL_STATUS_SAVE_ENABLE=1, whose files need no rights."
)


def host_name() -> str:
    return re.sub(r"[^\w.-]", "_", os.uname().nodename) or "node"


class _Collection:
    """The archive while it is written, and what could not be put in it."""

    def __init__(self, archive: tarfile.TarFile, step: Callable[[str], None]) -> None:
        self._archive, self._step = archive, step
        self.problems: dict[str, str] = {}  # each with its remedy
        self.stacks = self.files = 0
        self._program = sampling.py_spy_path()
        self._last: dict[int, list[Record]] = {}  # each process's latest threads

    def _add(self, name: str, size: int, data: IO[bytes], changed: float) -> None:
        member = tarfile.TarInfo(f"{host_name()}/{name}")
        member.size, member.mtime = size, int(changed)
        self._archive.addfile(member, data)

    def add_json(self, name: str, value: object) -> None:
        data = json.dumps(value).encode()
        self._add(name, len(data), io.BytesIO(data), time.time())

    def add_file(self, file: job_files.JobFile) -> None:
        """Add a file to the archive. Only the end of a very long one is kept, unless it is a dump.

        A log is read into memory first, as it may grow or shrink meanwhile.
        """
        try:
            with open(file.path, "rb") as source:
                status = os.fstat(source.fileno())
                if "data-dump" in file.name:  # large, written once, and useless without its head
                    self._add(file.name, status.st_size, source, status.st_mtime)
                else:
                    if status.st_size > limits.COLLECTED_BYTES:
                        source.seek(status.st_size - limits.COLLECTED_BYTES)
                        source.readline(limits.LINE_BYTES)
                        self.problems[f"only the end of {file.name} was taken"] = "Copy it by hand."
                    data = source.read(limits.COLLECTED_BYTES)
                    self._add(file.name, len(data), io.BytesIO(data), status.st_mtime)
            self.files += 1
        except (FileNotFoundError, PermissionError, ProcessLookupError) as error:
            what = f"{file.name} could not be read: {os_cause(error)}"
            self.problems[what] = "Run it as the job's user, or as root."

    def _name(self, each: JobProcess) -> str:
        pid = f"pid{each.process.pid}"
        return pid if each.rank is None else f"rank{each.rank}-{pid}"

    def _stack(self, each: JobProcess, row: Record) -> sampling.Dumped:
        if not each.is_python or row["state"] == "Z":
            return sampling.Dumped(None)
        if self._program is None:
            return sampling.Dumped(None, "py-spy is not installed")
        return sampling.python_stack(self._program, row["pid"], row["state"])

    def sample(self, processes: list[JobProcess], number: int) -> Record:
        """Adds the stacks, and returns this sample's part of processes.json."""
        taken = time.time()
        rows = [(each, row) for each in processes if (row := sampling.kernel_sample(each))]
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            dumps = list(pool.map(lambda pair: self._stack(*pair), rows))
        for (each, row), dumped in zip(rows, dumps, strict=True):
            if dumped.threads:
                self.add_json(f"stacks/{self._name(each)}.{number}.json", dumped.threads)
                self.stacks += 1
                self._last[row["pid"]] = dumped.threads if row["state"] in "RS" else []
            elif dumped.error and sampling.kernel_sample(each):  # else it has just ended
                row["stack_error"] = dumped.error
                remedy = _PTRACE if _DENIED.search(dumped.error) else "Try `py-spy dump` by hand."
                self.problems[f"a stack could not be taken: {dumped.error}"] = remedy
        return {"host": host_name(), "time": taken, "processes": [row for _, row in rows]}

    def add_native_stacks(self, processes: list[JobProcess]) -> None:
        """Add native stacks, which are slow to take: one per distinct Python stack, ranks first."""
        distinct: dict[str, JobProcess] = {}
        parents = {each.process.info["ppid"] for each in processes if each.rank is not None}
        for each in sorted(processes, key=lambda each: each.rank is None):
            threads = self._last.get(each.process.pid, [])
            main = [thread["frames"] for thread in threads if thread["thread_name"] == "MainThread"]
            if threads and (each.rank is not None or each.process.pid not in parents):
                distinct.setdefault(json.dumps(main or threads[-1]["frames"]), each)
        asked, program = list(distinct.values())[:_MOST_NATIVE], self._program or ""
        self._step(f"native stacks of {counted(len(asked), 'process', 'processes')}")
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            dumps = pool.map(lambda each: sampling.native_stack(program, each.process.pid), asked)
            for each, dumped in zip(asked, dumps, strict=True):
                if dumped.threads:
                    self.add_json(f"native/{self._name(each)}.json", dumped.threads)


def collect(
    output: IO[bytes],
    processes: list[JobProcess],
    samples: int,
    interval: float,
    step: Callable[[str], None],
) -> Record:
    """Write the archive, and return its manifest. `step` is told what is being done."""
    with tarfile.open(fileobj=output, mode="w:gz", compresslevel=3) as archive:
        collection, table, began = _Collection(archive, step), [], time.monotonic()
        if processes:
            for number in range(1, samples + 1):
                time.sleep(max(began + (number - 1) * interval - time.monotonic(), 0))
                step(f"sample {number} of {samples}")
                table.append(collection.sample(processes, number))
            collection.add_json("processes.json", table)
            collection.add_native_stacks(processes)
        files = job_files.files_of(processes) if processes else job_files.latest_logs()
        for number, file in enumerate(files, 1):
            step(f"file {number} of {len(files)}")
            collection.add_file(file)
        problems = collection.problems.items()
        manifest = {
            "schema": SCHEMA,
            "kind": "collection",
            "version": __version__,
            "host": host_name(),
            "processes": len(processes),
            "ranks": sorted({int(each.rank) for each in processes if each.rank is not None}),
            "stacks": collection.stacks,
            "files": collection.files,
            "problems": [{"what": what, "remedy": remedy} for what, remedy in problems],
            "node": node_facts(processes[0].process.pid if processes else os.getpid()),
        }
        collection.add_json("manifest.json", manifest)
    return manifest
