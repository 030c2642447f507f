"""Which of the program's threads drive each rank, and whether all have come to a halt."""

from collections import defaultdict


class HostThreads:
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
        """The main thread often sets a device, and then only waits for the rank's own thread."""
        drivers = self._drivers[rank]
        own = drivers - {self._main} if self._main not in self.syncing else drivers
        return (own or drivers) - self._ended

    def may_go_on(self) -> list[int]:
        return [rank for rank in range(self._ranks) if self._live(rank)]

    def awaited(self, are_grouped: bool) -> list[int]:
        """The ranks that may yet queue tasks. In a group, those that have not started may."""
        return [
            rank
            for rank in range(self._ranks)
            if self._live(rank) - self.syncing.keys() or (are_grouped and not self._drivers[rank])
        ]
