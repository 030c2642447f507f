"""Addresses described relative to named kernel arguments, as the vendor's BuildExp does."""

from collections.abc import Iterable

from ccutool.core.values import U64, integer
from ccutool.core.wording import quote

ARG_STEP = 1 << 60


class NameTable:
    """Named addresses, by which other addresses are described as a name plus an offset."""

    def __init__(self, pairs: Iterable[tuple[str, int]] = ()) -> None:
        self.values: dict[str, int] = {}
        for name, value in pairs:
            self.add(name, value)

    def add(self, name: str, value: int) -> None:
        """A repeated name keeps its first value."""
        self.values.setdefault(name, value)

    def describe(self, address: int) -> str | None:
        """
        >>> NameTable([("x", 0x1000)]).describe(0x101F)
        '(((uint64_t)x) + 0x1f)'
        """
        # Code points sort as their UTF-8 bytes do, which is the order that breaks ties.
        distances = (((address - value) & U64, name) for name, value in self.values.items())
        distance, name = min(distances, default=(ARG_STEP, ""))
        if distance >= ARG_STEP:
            return None
        return f"(((uint64_t){name}) + {distance:#x})" if distance else name


def name_table(pairs: Iterable[tuple[str, object]]) -> NameTable | None:
    """A table of checked addresses; None if there are no names."""
    checked = [
        (name.strip(), integer(address, f"the address of {quote(name)}")) for name, address in pairs
    ]
    return NameTable(checked) if checked else None
