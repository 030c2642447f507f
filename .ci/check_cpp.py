"""Checks the C++ with clang-format and clang-tidy, against the headers that a build generates."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from ccutool.source.build.headers import ASCENDC, CPP, HostHeaders, language_headers, runtime_parts
from ccutool.source.services import generated_headers

ROOT = Path(__file__).parents[1]
TOOLS = Path(sys.executable).parent
CONFIG = f"--config-file={ROOT / '.clang-tidy'}"


def files_in(*folders: Path) -> list[Path]:
    found = (path for folder in folders for path in sorted(folder.rglob("*")))
    return [path for path in found if path.suffix in (".cc", ".cpp", ".h")]


def passes(*command: object) -> bool:
    return subprocess.run(list(map(str, command))).returncode == 0


def main() -> int:
    files = files_in(CPP, ROOT / "samples", ROOT / "tests")
    results = [passes(TOOLS / "clang-format", "--dry-run", "--Werror", *files)]
    # The tests' kernels are wrong on purpose, so they are only held to the format.
    sources = [p for p in files_in(CPP / "host", ROOT / "samples/cpp") if p.suffix == ".cc"]
    with TemporaryDirectory() as folder, ThreadPoolExecutor(4) as pool:
        headers = language_headers() | HostHeaders([]).texts() | generated_headers()
        headers |= runtime_parts()
        for name, text in headers.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        flags = ["--", "-std=c++17", f"-I{folder}", f"-I{CPP / 'include'}"]
        # A build takes these marks out of the preprocessed text.
        marks = ["-D__ccutool_kernel=", "-D__ccutool_cores(...)=", "-D__ccutool_type(...)="]
        kernel = [*flags, *marks, "-D__NPU_ARCH__=2201", "-include", ASCENDC]
        jobs = [
            *([Path(folder, name), *flags] for name in runtime_parts()),
            [ROOT / "samples/ascendc/dispatch.cpp", *kernel],
            [ROOT / "samples/fused/driver.cc", *flags],
            *([path, *flags] for path in sources),
        ]
        results += pool.map(lambda job: passes(TOOLS / "clang-tidy", "--quiet", CONFIG, *job), jobs)
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
