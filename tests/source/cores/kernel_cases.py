"""The cases in the kernels beside this file, and how a result is held to its case's comment."""

import os
from pathlib import Path
from typing import NamedTuple

from support import cases_in, codes

import ccutool

FOLDER = Path(__file__).parent
RANKS = {"launches.asc": 2, "hccl.asc": 3}


class KernelCase(NamedTuple):
    """One CASE line. Its code is `ok` if it has no finding, and `refused` if it is exit 2."""

    source: Path
    line: int
    options: str | None
    code: str
    words: str | None

    def __str__(self):
        return f"{self.source.stem}-{self.line}"

    def run(self, **options):
        pairs = (option.split("=") for option in (self.options or "").split())
        params = {name: int(value) for name, value in pairs} | {"case": self.line}
        arch, ranks = params.pop("arch", 2201), RANKS.get(self.source.name, 1)
        return ccutool.run(self.source, ranks=ranks, arch=arch, params=params, **options)

    def check(self, is_placed=True):
        try:
            result = self.run()
        except ccutool.CcuToolError as error:
            assert (self.code, self.words in str(error)) == ("refused", True)
            return
        if self.code == "ok":
            assert (result.verdict, result.findings) == ("ok", [])
            return
        finding = result.findings[0]
        assert finding.code == self.code
        assert not is_placed or f"{self.source}:{self.line}" in finding.places
        assert (self.words or "") in finding.full_text()
        hangs = "blocked" in codes(result) or self.code == "missing-finalize"
        assert (result.verdict == "deadlock") == hangs


def cases_of(*names, step=None):
    comment = r"(?:\[(.*)\] )?([a-z-]+)(?:: (.*))?"
    sources = [FOLDER / name for name in names]
    cases = [KernelCase(source, *row) for source in sources for row in cases_in(source, comment)]
    return cases[:: step or int(os.environ.get("CCUTOOL_CASE_STEP", 1))]  # for .ci/run
