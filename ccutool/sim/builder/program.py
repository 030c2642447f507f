"""The public `Program`."""

from typing import TYPE_CHECKING, Any

from ccutool.core.errors import CcuToolError
from ccutool.core.spelling import squash, unknown
from ccutool.sim.builder.lines import LineMethods
from ccutool.sim.builder.recorder import LANGUAGES
from ccutool.sim.builder.signatures import method_name


class _UnknownLine(CcuToolError, AttributeError):
    pass


class Program(LineMethods):
    """Collects one rank's or one core's lines. Every call of the scenario language is a method.

    `p.allreduce(send="x", recv="y", count=8, commit=True)` adds that line, and returns the
    handle for `p.commit` and `p.wait`. Findings point at the Python line that made the call.
    """

    def __init__(self, rank: int = 0, ranks: int = 1) -> None:
        super().__init__()
        self.rank, self.ranks = rank, ranks
        self._cores: dict[str, Program] = {}

    def core(self, name: str) -> "Program":
        """The program of one core (`aiv3`), or of every core of a kind (`aiv`, `aic`)."""
        return self._cores.setdefault(name, Program(self.rank, self.ranks))

    def lines(self) -> Any:
        """The value for one entry of a scenario's `programs`."""
        if self._cores and self._lines:
            raise CcuToolError(f"rank {self.rank} has lines of its own beside its cores' lines")
        return {name: core.lines() for name, core in self._cores.items()} or list(self._lines)

    if not TYPE_CHECKING:  # hidden, so that a type checker still refuses a misspelt line

        def __getattr__(self, name: str) -> Any:
            """As in a scenario, `GetBlockIdx` is `get_block_idx`."""
            words = {squash(word): word for calls in LANGUAGES for word in calls}
            if name.startswith("_") or squash(name) not in words:
                raise _UnknownLine(unknown("line", name, words.values()).cause)
            return getattr(self, method_name(words[squash(name)]))
