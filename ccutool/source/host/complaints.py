"""Findings that are made while the program runs, at the line of a call or a statement."""

from collections.abc import Sequence

from ccutool.core.codes import Code
from ccutool.core.findings import Finding, Severity
from ccutool.source.build.sites import Site
from ccutool.source.host.allowances import Allowances

_MOST = 200


class Misuse(Exception):
    """Raised when a kernel statement or a host call cannot be carried out."""

    def __init__(self, code: Code, text: str, *others: Site) -> None:
        self.code, self.text, self.others = code, text, others


class Stop(Misuse):
    """A misuse after which the program cannot go on."""


def at_sites(finding: Finding, sites: Sequence[Site]) -> Finding:
    """Places a finding at the first site, and lists them all."""
    finding.places = list(dict.fromkeys(place for site in sites for place in site.places()))
    if sites and sites[0].lines:
        line = sites[0].lines[0]
        finding.file, finding.line, finding.file_line = line.file, line.number, line.number
        finding.message = f"{line.short}: {finding.message}"
    return finding


class Complaints:
    """Collects findings, one for each code and source line.

    Threads run in any order, so the lowest rank's message is the one kept.
    """

    def __init__(self, allowances: Allowances) -> None:
        self.allowances = allowances
        self._by_rank: dict[int, dict[object, Finding]] = {}
        self.failed_ranks: set[int] = set()

    @property
    def has_error(self) -> bool:
        return bool(self.failed_ranks)

    def add(self, finding: Finding, rank: int, *sites: Site) -> None:
        self.add_placed(at_sites(finding, sites), rank)

    def add_placed(self, finding: Finding, rank: int) -> None:
        self.allowances.apply(finding)
        own = self._by_rank.setdefault(rank, {})
        is_first_error = finding.is_error and rank not in self.failed_ranks
        if len(own) < _MOST or is_first_error:
            own.setdefault((finding.code, finding.file, finding.line, finding.allowance), finding)
        if finding.is_error:
            self.failed_ranks.add(rank)

    def misuse(self, misuse: Misuse, rank: int, site: Site, is_fatal: bool = True) -> None:
        finding = Finding(misuse.code, Severity.ERROR, misuse.text, is_fatal=is_fatal)
        self.add(finding, rank, site, *misuse.others)

    def findings(self) -> list[Finding]:
        folded: dict[object, Finding] = {}
        for rank in sorted(self._by_rank):
            for key, finding in self._by_rank[rank].items():
                folded.setdefault(key, finding).ranks += [rank] if rank >= 0 else []
        return list(folded.values())
