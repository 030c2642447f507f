"""Tracks which of the program's threads drive each rank, and which are synchronising."""

from collections import defaultdict


class HostThreads:
    """The program's threads: the ranks they drive, and whether they have ended or are waiting."""

    def __init__(self, main: int, ranks: int) -> None:
        self._main, self._ranks = main, ranks
        self._drivers: dict[int, set[int]] = defaultdict(set)  # by rank
        self._ended: set[int] = set()
        self.syncing: dict[int, int] = {}  # each thread's rank

    def set_device(self, thread: int, rank: int) -> None:
        self._drivers[rank].add(thread)
        self._ended.discard(thread)

    def end(self, thread: int) -> None:
        self._ended.add(thread)

    def _live(self, rank: int) -> set[int]:
        """Return the threads that drive a rank and have not ended.

        The main thread often sets a device and then only joins the rank's own thread. So it counts
        only if it is synchronising, or is the rank's only thread.
        """
        drivers = self._drivers[rank]
        own = drivers - {self._main} if self._main not in self.syncing else drivers
        return (own or drivers) - self._ended

    def may_go_on(self) -> list[int]:
        """Return the ranks that still have a live thread."""
        return [rank for rank in range(self._ranks) if self._live(rank)]

    def awaited(self, are_grouped: bool) -> list[int]:
        """Return the ranks that may still queue tasks; in a group, also those not yet started."""
        return [
            rank
            for rank in range(self._ranks)
            if self._live(rank) - self.syncing.keys() or (are_grouped and not self._drivers[rank])
        ]
