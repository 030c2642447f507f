"""The names that findings give to a rank's registers, flags and on-chip buffers."""

from ccutool.formats.ccu.isa import Space


class Naming:
    """Names each thing by its id, as a listing does. `run` names it by the C++ that made it."""

    def one(self, space: Space, number: int) -> str:
        return f"{space}{number}"

    def several(self, space: Space, first: int, last: int) -> str:
        """Return the name of a run of consecutive ids."""
        return self.one(space, first) if first == last else f"{space}{first}-{last}"

    def bits(self, cke: int, mask: int) -> str:
        return f"cke{cke}:{mask:#x}"

    def on_rank(self, name: str, rank: int) -> str:
        return f"rank {rank}'s {name}"

    def on_peer(self, name: str) -> str:
        """Return the name of something on a peer that has just been named."""
        return f"its {name}"


BY_ID = Naming()
