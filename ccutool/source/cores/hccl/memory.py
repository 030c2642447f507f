"""The memory that HCCL and the framework give a kernel: contexts, windows and workspaces."""

from collections.abc import Iterable

import numpy as np

from ccutool.core.limits import MIB
from ccutool.formats.queue.structs import CONTEXT, RELATION, REMOTE
from ccutool.source.cores import messages
from ccutool.source.cores.messages import RankWindows
from ccutool.source.host.buffers import DeviceBuffer
from ccutool.source.host.calls import Answer, Caller, answers
from ccutool.source.host.memory import untyped
from ccutool.source.host.world import HostWorld

_WINDOW_BYTES = _WORKSPACE_BYTES = 16 * MIB
_REMOTE_TABLE = 2984  # where the vendor's kernels have `remoteRes` in their own HcclOpResParam
_WINDOWS = ("windows_in", "windows_out", "windows_exp")


class FrameworkMemory:
    """Makes each of them for all ranks at once, at the first launch that may need it."""

    def __init__(self, world: HostWorld) -> None:
        self._world = world
        self._ranks = range(world.devices)
        self._contexts: dict[int, list[int]] = {}  # by group, and then by rank
        self._windows: list[RankWindows] = []
        self._system_workspaces: list[int] = []
        self._new: list[DeviceBuffer] = []

    def _allocate(self, name: str, size: int, group: int = 0) -> list[DeviceBuffer]:
        name = f"{name}_{group}" if group else name
        allocate = self._world.memory.allocate
        buffers = [allocate(rank, name, untyped(size), True) for rank in self._ranks]
        self._new += buffers
        return buffers

    def _addresses(self, name: str, size: int, group: int = 0) -> list[int]:
        return [buffer.address for buffer in self._allocate(name, size, group)]

    def _make_group(self, group: int) -> None:
        kinds = [self._addresses(f"hccl_{name}", _WINDOW_BYTES, group) for name in _WINDOWS]
        windows = list(zip(*kinds, strict=True))
        self._windows += (RankWindows(group, rank, *own[:2]) for rank, own in enumerate(windows))
        relations = b"".join(
            RELATION.pack(dict(zip(RELATION.fields, (rank, rank, *own), strict=True)))
            for rank, own in enumerate(windows)
        )
        first_relation = _REMOTE_TABLE + len(windows) * REMOTE.size
        contexts = self._allocate("hccl_context", first_relation + len(relations), group)
        workspaces = self._addresses("hccl_workspace", _WORKSPACE_BYTES, group)
        for rank, context in enumerate(contexts):
            head = CONTEXT.pack(
                {
                    "workspace": workspaces[rank],
                    "workspaceSize": _WORKSPACE_BYTES,
                    "rank": rank,
                    "ranks": len(windows),
                    "winSize": _WINDOW_BYTES,
                    "localWindowsIn": windows[rank][0],
                    "localWindowsOut": windows[rank][1],
                    "hcomId": b"group%d" % group,
                    "winExpSize": _WINDOW_BYTES,
                    "localWindowsExp": windows[rank][2],
                    "rWinStart": _REMOTE_TABLE,
                }
            )
            pointers = (
                context.address + first_relation + peer * RELATION.size for peer in self._ranks
            )
            table = b"".join(REMOTE.pack({"host": 0, "device": pointer}) for pointer in pointers)
            context.data[:] = np.frombuffer(
                head.ljust(_REMOTE_TABLE, b"\0") + table + relations, np.uint8
            )
        self._contexts[group] = [context.address for context in contexts]

    def provide(self, groups: Iterable[int], system_workspace: bool) -> None:
        for group in sorted(set(groups) - self._contexts.keys()):
            self._make_group(group)
        if system_workspace and not self._system_workspaces:
            self._system_workspaces = self._addresses("system_workspace", _WORKSPACE_BYTES)

    def take_new(self) -> list[DeviceBuffer]:
        """Return the buffers that were made since the last call."""
        new, self._new = self._new, []
        return new

    def context(self, rank: int, group: int) -> int:
        return self._contexts[group][rank] if group in self._contexts else 0

    def system_workspace(self, rank: int) -> int:
        return self._system_workspaces[rank] if self._system_workspaces else 0

    @answers(messages.HcclWindows)
    def _tell_windows(self, call: messages.HcclWindows, caller: Caller) -> Answer:
        return self._windows
