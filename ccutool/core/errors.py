"""The one exception that the library raises for bad input."""

from collections.abc import Iterator
from contextlib import contextmanager


class CcuToolError(Exception):
    """Input or usage that ccutool cannot accept. `str()` is one line: where, then why."""

    def __init__(self, cause: str, *where: str) -> None:
        super().__init__(cause)
        self.cause = cause
        self.where = where

    def __reduce__(self) -> tuple[type["CcuToolError"], tuple[str, ...]]:
        return CcuToolError, (self.cause, *self.where)

    def __str__(self) -> str:
        return ": ".join((*self.where, self.cause))


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` (a file, a line, a key) in front of any error raised inside."""
    try:
        yield
    except CcuToolError as error:
        if place not in error.where:
            error.where = (place, *error.where)
        raise


def os_cause(error: OSError) -> str:
    """The reason of an OS error, without the number and path that Python adds."""
    cause = error.strerror or str(error)
    return cause[:1].lower() + cause[1:]
