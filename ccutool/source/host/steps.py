"""Operations that findings name by the C++ statement that they come from."""

from dataclasses import dataclass
from functools import cached_property

from ccutool.sim.ccu.steps import Execute, Operation
from ccutool.source.build.sites import Site

EXECUTE = Execute()


@dataclass(frozen=True)
class CppStatement:
    """A C++ statement: its name in messages, and its call site."""

    name: str
    site: Site

    @cached_property
    def title(self) -> str:
        return f"{self.name} at {self.site}" if self.site.lines else self.name

    @cached_property
    def position(self) -> tuple[int, str | None, int | None]:
        """Its `number`, `file` and `file_line`, as an engine's Line has them."""
        if not self.site.lines:
            return 0, None, None
        line = self.site.lines[0]
        return line.number, line.file, line.number


class AtStatement:
    """Gives an operation its statement's name and places."""

    __slots__ = ()
    statement: CppStatement

    def __str__(self) -> str:
        return self.statement.title

    @property
    def short_name(self) -> str:
        return str(self.statement.site)

    @property
    def title(self) -> str:
        return self.statement.title

    def places(self, scenario: str | None) -> list[str]:
        return self.statement.site.places()


@dataclass(slots=True, eq=False, kw_only=True)
class HostStep(AtStatement, Operation):
    """A host's call that touches memory or flags, at once or as a task."""

    statement: CppStatement
    is_upload: bool = False  # it writes what the host supplies

    @classmethod
    def of(cls, name: str, site: Site) -> "HostStep":
        statement = CppStatement(name, site)
        return cls(EXECUTE, name, *statement.position, statement=statement)
