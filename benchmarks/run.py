"""Runs ccutool beside each peer and prints a Markdown table: `python benchmarks/run.py`.

Whole processes are timed, alternating, after one run that warms the page cache. Output goes
down a pipe and is thrown away. Needs Linux, grep and a C compiler; ripgrep is optional.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
CCUTOOL = str(Path(sys.executable).with_name("ccutool"))
# Settings such as PYTHONUNBUFFERED would slow either side for reasons of their own.
ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith("PYTHON")}
MASKS = r"\x3a\x12\xdf\x5c|\xc5\xed\x20\xa3"
MARKERS = ("[ERROR]", "msgArea", "Task run failed", "kernel_name", "HcclCommInit")

Command = list[str]


class Case(NamedTuple):
    title: str
    command: Command
    status: int
    peers: dict[str, Command]
    smaller: Command | None = None  # the same work at a tenth of the size


class Timing(NamedTuple):
    seconds: float
    mib: float


class Inputs:
    def __init__(self, folder: Path, scale: float) -> None:
        self.folder, self.scale = folder, scale

    def make(self, kind: str, size: float, scaled: bool = True) -> str:
        """In another process: a child's peak memory starts from its parent's."""
        count = max(1, round(size * (self.scale if scaled else 1)))
        path = self.folder / f"{kind}-{count}"
        if not path.exists():
            subprocess.run([sys.executable, HERE / "inputs.py", kind, str(count), path], check=True)
        return str(path)

    def files(self, kind: str, size: int, suffix: str, scaled: bool = True) -> list[str]:
        return sorted(map(str, Path(self.make(kind, size, scaled)).glob(f"*{suffix}")))


def hash_case(inputs: Inputs) -> Iterator[Case]:
    yield Case(
        "`hash x`", [CCUTOOL, "hash", "x"], 0, {"`python -c pass`": [sys.executable, "-c", "pass"]}
    )


def scan_case(inputs: Inputs) -> Iterator[Case]:
    file = inputs.make("dump", 1024)
    peers = {
        "`grep -caP`": ["env", "LC_ALL=C", "grep", "-caP", MASKS, file],
        "`cat`": ["sh", "-c", 'cat "$0" >/dev/null', file],
    }
    if shutil.which("rg"):
        peers["ripgrep"] = ["rg", "-ca", f"(?-u){MASKS}", file]
    yield Case(
        "`scan`, 1 GiB",
        [CCUTOOL, "scan", file],
        0,
        peers,
        [CCUTOOL, "scan", inputs.make("dump", 102.4)],
    )


def decode_case(inputs: Inputs) -> Iterator[Case]:
    file, command = inputs.make("messages", 500_000), [CCUTOOL, "decode", "--json"]
    peers = {"`struct` + `json`": [sys.executable, str(HERE / "plain_decode.py"), file]}
    yield Case(
        "`decode --json`, 500,000 messages",
        [*command, file],
        0,
        peers,
        [*command, inputs.make("messages", 50_000)],
    )


def text_case(inputs: Inputs) -> Iterator[Case]:
    for title, kind, words in (
        ("`verify`, 54 MB of `xxd` text", "xxd", ["verify"]),
        ("`decode --limit 0`, 200,000 messages", "messages", ["decode", "--limit", "0"]),
    ):
        full, smaller = (
            [CCUTOOL, *words, inputs.make(kind, count, False)] for count in (200_000, 20_000)
        )
        yield Case(title, full, 0, {}, smaller)


def verify_case(inputs: Inputs) -> Iterator[Case]:
    file, program = inputs.make("messages", 1 << 24), str(inputs.folder / "plain_verify")
    subprocess.run(["cc", "-O2", "-o", program, HERE / "plain_verify.c"], check=True)
    smaller = [CCUTOOL, "verify", inputs.make("messages", (1 << 24) / 10)]
    yield Case(
        "`verify`, 1 GiB", [CCUTOOL, "verify", file], 0, {"C at -O2": [program, file]}, smaller
    )


def logs_case(inputs: Inputs) -> Iterator[Case]:
    grep = [
        "grep",
        "-cF",
        *(f"-e{marker}" for marker in MARKERS),
        *inputs.files("logs", 500, ".log"),
    ]
    full, smaller = ([CCUTOOL, "diagnose", inputs.make("logs", size)] for size in (500, 50))
    yield Case("`diagnose`, 500 MB of logs", full, 1, {"`grep -cF`": grep}, smaller)


def errors_case(inputs: Inputs) -> Iterator[Case]:
    for kind, what in (("errors", "notify"), ("p2p", "p2p")):
        for ranks in (1024, 4096):
            folder = inputs.make(kind, ranks, scaled=False)
            peers = {"`grep -rcF`": ["grep", "-rcF", "[ERROR]", folder]}
            title = f"`diagnose`, {ranks:,} ranks x 300 ERROR lines, {what} timeouts"
            yield Case(title, [CCUTOOL, "diagnose", folder], 1, peers)


def ranks_case(inputs: Inputs) -> Iterator[Case]:
    for what, suffix in (("areas", ".bin"), ("logs", ".log")):
        many, few = (
            [CCUTOOL, "diagnose", *inputs.files("hang", n, suffix, False)] for n in (256, 32)
        )
        yield Case(f"`diagnose`, 256 ranks' {what}", many, 1, {"32 ranks": few})


def moe_case(inputs: Inputs) -> Iterator[Case]:
    yield Case(
        "`diagnose`, 64 exception dumps of 200 MB",
        [CCUTOOL, "diagnose", inputs.make("moe", 64, False)],
        1,
        {},
    )


def stacks_case(inputs: Inputs) -> Iterator[Case]:
    full, smaller = ([CCUTOOL, "diagnose", inputs.make("stacks", n, False)] for n in (4096, 408))
    yield Case("`diagnose`, 4,096 ranks' stacks, three samples", full, 1, {}, smaller)


def collect_case(inputs: Inputs) -> Iterator[Case]:
    sleeper = [sys.executable, "-c", "import time; time.sleep(3600)"]
    environments = [os.environ | {"RANK": str(rank), "WORLD_SIZE": "16"} for rank in range(16)]
    ranks = [subprocess.Popen(sleeper, env=environment) for environment in environments]
    archive = str(inputs.folder / "collected.tgz")
    try:
        command = [CCUTOOL, "collect", "--pid", str(os.getpid()), "--output", archive]
        yield Case("`collect`, 16 ranks", command, 0, {})
    finally:
        for rank in ranks:
            rank.kill()
            rank.wait()


def tiled_case(inputs: Inputs) -> Iterator[Case]:
    title = "`simulate`, an allreduce of 16 MiB on 8 ranks in a loop group"
    yield Case(title, [CCUTOOL, "simulate", inputs.make("tiled", 16, False)], 0, {})


def run_case(inputs: Inputs) -> Iterator[Case]:
    """Each time, the kernel and its driver are compiled, or our runtime too, or nothing."""
    sources = " ".join(
        str(HERE.parent / f"samples/cpp/{name}.cc") for name in ("allgather", "driver")
    )
    run = f"{CCUTOOL} run {sources} --ranks 4"
    cache = inputs.folder / "cache"
    for title, script in (
        ("with an empty cache", f"rm -rf {cache}; {run}"),
        ("both files changed", f"{run} -D HAS_TOKEN=TOKEN$$ -D send=send$$"),
        ("nothing changed", run),
    ):
        command = ["env", f"CCUTOOL_CACHE={cache}", "sh", "-c", script]
        yield Case(f"`run`, a kernel and its driver on 4 ranks, {title}", command, 0, {})


def wide_case(inputs: Inputs) -> Iterator[Case]:
    """The timeout is for a baseline that charges its own work to the program."""
    sources = [str(HERE.parent / f"samples/cpp/{name}.cc") for name in ("allgather", "driver")]
    for ranks in ("64", "128"):
        command = [CCUTOOL, "run", *sources, "--ranks", ranks, "--timeout", "600"]
        yield Case(f"`run`, that allgather on {ranks} ranks", command, 0, {})


def library_case(inputs: Inputs) -> Iterator[Case]:
    files = inputs.files("library", 200, ".cc", scaled=False)
    samples = [str(HERE.parent / f"samples/cpp/{name}.cc") for name in ("allgather", "driver")]
    yield Case("`run`, 200 more files, unchanged", [CCUTOOL, "run", *samples, *files], 0, {})


def cores_case(inputs: Inputs) -> Iterator[Case]:
    """Ascend C. Its peer is a build that runs the same kernel and records no accesses."""
    samples = HERE.parent / "samples/ascendc"
    scale = f"{CCUTOOL} run {samples / 'scale.asc'} --ranks 1"
    yield Case("`run`, a changed one-file kernel", ["sh", "-c", f"{scale} -D X=$$"], 0, {})
    cache = inputs.folder / "cores-cache"
    cold = ["env", f"CCUTOOL_CACHE={cache}", "sh", "-c", f"rm -rf {cache}; {scale}"]
    yield Case("The same with an empty cache", cold, 0, {})

    unchecked = ["env", "CXXFLAGS=-DCCUTOOL_BENCHMARK_UNCHECKED"]
    dispatch = [CCUTOOL, "run", str(samples / "dispatch.cpp"), str(samples / "driver.cc")]
    dispatch += ["--ranks", "16", "--param", "cores=48", "--param"]
    full, smaller = [*dispatch, "tokens=7680"], [*dispatch, "tokens=768"]
    title = "`run`, a dispatch on 16 ranks x 48 cores"
    yield Case(title, full, 0, {"unchecked": [*unchecked, *full]}, smaller)

    fused = [str(HERE.parent / "samples/fused" / name) for name in ("allreduce.cpp", "driver.cc")]
    sizes = ("blocks=24", "tiles=4", "rows=256", "n=1024", "k=1024", "launches=1")
    full = [CCUTOOL, "run", *fused, "--ranks", "8", *(f"--param={size}" for size in sizes)]
    title = "`run`, a matmul and allreduce on 8 ranks x 72 cores"
    yield Case(title, full, 0, {"unchecked": [*unchecked, *full]})

    if source := os.environ.get("PULL_ALLREDUCE"):  # a kernel that is not in this repository
        command = [CCUTOOL, "run", source, "--ranks", "8", "--no-auto-sync"]
        full = [*command, "--param", "blocks=8", "--param", "tiles=32"]
        peers = {"unchecked": [*unchecked, *full], "one tile on two cores": command}
        yield Case("`run`, a pulling allreduce on 8 ranks x 8 cores", full, 0, peers)


def simulate_case(inputs: Inputs) -> Iterator[Case]:
    for title, kind, size in (
        ("256 ranks x 63 collectives", "queue", 256),
        ("8 ranks x 25 mixed blocks x 16 tiles", "kernel", 16),
        ("400,000 CCU instructions on 4 ranks", "ccu", 10_000),
        ("a deadlock of 10,000 threads", "threads", 10_000),
    ):
        full, smaller = (
            [CCUTOOL, "simulate", inputs.make(kind, n, False)] for n in (size, size / 10)
        )
        yield Case(f"`simulate`, {title}", full, int(kind == "threads"), {}, smaller)


CASES: dict[str, Callable[[Inputs], Iterator[Case]]] = {
    case.__name__.removesuffix("_case"): case
    for case in (
        hash_case,
        scan_case,
        decode_case,
        text_case,
        verify_case,
        logs_case,
        errors_case,
        ranks_case,
        moe_case,
        stacks_case,
        collect_case,
        simulate_case,
        tiled_case,
        run_case,
        wide_case,
        library_case,
        cores_case,
    )
}


def run_once(command: Command, statuses: tuple[int, ...]) -> Timing:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0, env=ENVIRONMENT) as process:
        assert process.stdout
        while process.stdout.read(1 << 16):
            pass
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{' '.join(command[:4])} ended with status {process.returncode}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1024)


def measure(case: Case, runs: int) -> str:
    commands = [(case.command, (case.status,)), *((peer, (0, 1)) for peer in case.peers.values())]
    commands += [(case.smaller, (case.status,))] if case.smaller else []
    rounds = [[run_once(*command) for command in commands] for _ in range(runs + 1)][1:]
    own, *others = (
        Timing(statistics.median(t.seconds for t in timings), max(t.mib for t in timings))
        for timings in zip(*rounds, strict=True)
    )
    peers = "; ".join(
        f"{own.seconds / peer.seconds:.2f} x {name} ({peer.seconds:.3f} s)"
        for name, peer in zip(case.peers, others, strict=False)
    )
    tenth = f"{others[-1].seconds:.2f} s, {others[-1].mib:.0f} MiB" if case.smaller else ""
    return f"| {case.title} | {own.seconds:.2f} s | {own.mib:.0f} MiB | {peers} | {tenth} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; default: all")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--scale", type=float, default=1, help="multiply the streaming inputs")
    parser.add_argument("--keep", type=Path, help="keep the inputs (3 GB) in this folder")
    parser.add_argument("--baseline", help="another version's ccutool, to time beside each case")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"unknown case {unknown.pop()}")
    with tempfile.TemporaryDirectory() as temporary:
        inputs = Inputs(options.keep or Path(temporary), options.scale)
        inputs.folder.mkdir(parents=True, exist_ok=True)
        print(
            "| Work | Median | Peak memory | Against | At a tenth of the size "
            "|\n|---|---|---|---|---|"
        )
        for name in options.cases or CASES:
            for case in CASES[name](inputs):
                if options.baseline:
                    words = [word.replace(CCUTOOL, options.baseline) for word in case.command]
                    case.peers["the baseline"] = words
                print(measure(case, options.runs), flush=True)


if __name__ == "__main__":
    main()
