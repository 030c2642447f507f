"""Operations that findings name by the C++ statement that they come from."""

from dataclasses import dataclass
from typing import NamedTuple

from ccutool.sim.ccu.steps import Execute, Operation
from ccutool.source.build.sites import Site

_CALL = Execute()


class CppStatement(NamedTuple):
    """A C++ statement: its name in messages, and its call site."""

    name: str
    site: Site

    def as_line(self, text: str) -> tuple[Execute, str, int, str | None, int | None]:
        """Return the fields of an engine's Line for an operation of this statement."""
        if not self.site.lines:
            return _CALL, text, 0, None, None
        line = self.site.lines[0]
        return _CALL, text, line.number, line.file, line.number


class AtStatement:
    """Gives an operation its statement's name and places."""

    __slots__ = ()
    statement: CppStatement

    def __str__(self) -> str:
        name, site = self.statement
        return f"{name} at {site}" if site.lines else name

    @property
    def short_name(self) -> str:
        return str(self.statement.site)

    @property
    def title(self) -> str:
        return str(self)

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
        return cls(*statement.as_line(name), statement=statement)
