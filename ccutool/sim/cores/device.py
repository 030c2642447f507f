"""The state that the cores of one device share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ccutool.sim.cores.flags import Flags
from ccutool.sim.cores.registers import CoreState, PipeEvent
from ccutool.sim.cores.signal_words import AwaitedWord, SignalWords
from ccutool.sim.cores.topology import CoreId, Topology
from ccutool.sim.cores.workspace import Workspace
from ccutool.sim.engine.calls import Call
from ccutool.sim.engine.program import Line
from ccutool.sim.engine.run import Run
from ccutool.sim.memory.guarded import Memory

Programs = dict[CoreId, list[Line]]


class DeviceState:
    """The memory, flags, workspaces and registers that core calls act on."""

    def __init__(
        self,
        run: Run,
        topology: Topology,
        programs: Programs,
        memory: Memory,
        calls: Iterable[Call],
    ) -> None:
        """`calls` has every call of the programs."""
        self.run, self.topology, self.programs, self.memory = run, topology, programs, memory
        self.peers: Sequence[DeviceState] = [self]  # by rank
        self.workspaces: dict[str, Workspace] = {}  # by buffer name
        self._planned_sets: dict[CoreId, set[tuple[int, int]]] = {}  # each set's mode and flag
        self._signal_words: dict[str, SignalWords] = {}
        self._kinds = {kind for own in set(map(type, calls)) for kind in own.__mro__}

    def uses(self, kind: type[Call]) -> bool:
        return kind in self._kinds

    def signal_words(self, buffer: str) -> SignalWords:
        if buffer not in self._signal_words:
            self._signal_words[buffer] = SignalWords(self.memory.buffers[buffer])
        return self._signal_words[buffer]

    def signallers(self, word: AwaitedWord) -> list[int]:
        """Return the ranks whose programs signal that word: none, with a single device."""
        return []

    def begin_launch(self) -> None:
        self.flags = Flags(self.run, self.topology, self._planned_sets)
        self.states: dict[CoreId, CoreState] = defaultdict(lambda: CoreState(self.topology.arch))
        self.pipe_events: dict[CoreId, dict[tuple[str, str, int], PipeEvent]] = defaultdict(
            lambda: defaultdict(PipeEvent)
        )
        self.implicit_workspaces: dict[str, Workspace] = defaultdict(Workspace)
