"""How the devices are wired: servers, meshes, and the die at each end of a link."""

from dataclasses import dataclass
from typing import NamedTuple

from ccutool.core import limits
from ccutool.core.errors import CcuToolError, located
from ccutool.core.spelling import choose
from ccutool.core.values import integer
from ccutool.core.wording import quote

CLOS, MESH_1D, CUSTOM = 0, 1, 5  # values of CommTopo
IN_SERVER, ACROSS_SERVERS = 0, 1  # the layers
_CLOS_PORT, _EID_MARK = 127, 0xE1
_MOST = {"server": limits.HOST_RANKS, "dies": 2, "mesh": limits.HOST_RANKS}


class Fabric(NamedTuple):
    """An instance of a layer: one set of links of one type."""

    layer: int
    instance: int

    @property
    def kind(self) -> int:
        return MESH_1D if self == MESH else CLOS


MESH, SERVER_SWITCH, NETWORK = Fabric(IN_SERVER, 0), Fabric(IN_SERVER, 1), Fabric(ACROSS_SERVERS, 0)


class Endpoint(NamedTuple):
    """A device's end of a link."""

    device: int
    fabric: Fabric
    die: int

    @property
    def eid(self) -> int:
        """The first eight bytes of its EID. hccl reads byte 5 as the port, and 127 as a switch."""
        port = _CLOS_PORT if self.fabric.kind == CLOS else 0
        parts = [self.device, *self.fabric, self.die, 0, port, 0, _EID_MARK]
        return int.from_bytes(bytes(parts), "little")


class Link(NamedTuple):
    """A link, from the first endpoint's side."""

    local: Endpoint
    remote: Endpoint


@dataclass(frozen=True)
class Wiring:
    """The value of `--topology`. With no `server`, all devices are in one."""

    server: int | None = None
    dies: int = 1
    mesh: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Wiring":
        values: dict[str, int] = {}
        with located("--topology"):
            for part in filter(str.strip, text.split(",")):
                key, equals, value = part.partition("=")
                if not equals:
                    raise CcuToolError(f"it takes server=N,dies=2,mesh=N, not {quote(part)}")
                key = choose(key.strip(), "key", _MOST)
                if key in values:
                    raise CcuToolError(f"{key} is given twice")
                values[key] = integer(value.strip(), key, 1, _MOST[key])
            return cls(**values)

    def __post_init__(self) -> None:
        if self.server and self.mesh and self.server % self.mesh:
            raise CcuToolError(
                f"server={self.server} does not split into meshes of mesh={self.mesh}"
            )
        if self.server and self.dies == 2 and self.server % 2:
            raise CcuToolError(
                f"dies=2 needs a server of two equal halves, not server={self.server}"
            )


class DeviceNetwork:
    """The links between a number of devices."""

    def __init__(self, wiring: Wiring, devices: int) -> None:
        self._wiring, self._server = wiring, wiring.server or devices

    def server_of(self, device: int) -> int:
        return device // self._server

    def fabrics(self, layer: int) -> list[Fabric]:
        if layer == ACROSS_SERVERS:
            return [NETWORK]
        return [MESH, SERVER_SWITCH] if self._wiring.mesh else [MESH]

    def joins(self, fabric: Fabric, device: int, other: int) -> bool:
        if fabric == NETWORK:
            return True
        size = self._wiring.mesh if fabric == MESH and self._wiring.mesh else self._server
        return device // size == other // size

    def _die(self, fabric: Fabric, device: int, other: int) -> int:
        if fabric != MESH:
            return 1
        halves = {2 * (each % self._server) // self._server for each in (device, other)}
        return int(self._wiring.dies == 2 and len(halves) == 1)

    def links(self, layer: int, device: int, other: int) -> list[Link]:
        links = []
        for fabric in self.fabrics(layer):
            if device != other and self.joins(fabric, device, other):
                die = self._die(fabric, device, other)
                links.append(Link(Endpoint(device, fabric, die), Endpoint(other, fabric, die)))
        return links

    def endpoints(self, fabric: Fabric, device: int) -> list[Endpoint]:
        dies = range(self._wiring.dies) if fabric == MESH else [1]
        return [Endpoint(device, fabric, die) for die in dies]
