"""Find why an Ascend job failed, or check a kernel before it runs, with no device.

The names below are the public API (docs/api.md); every module under this package is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ccutool.api import (
        decode,
        diagnose,
        encode,
        hccl_scenario,
        launch,
        replay,
        run,
        scan,
        simulate,
        sweep,
        verify,
    )
    from ccutool.core.errors import CcuToolError
    from ccutool.core.findings import CcuToolWarning, Finding
    from ccutool.formats.ccu.tags import hash_tag
    from ccutool.report.record import Diagnosis
    from ccutool.sim.builder.program import Program
    from ccutool.sim.engine.result import Simulation
    from ccutool.sim.launch.host import Launcher
    from ccutool.sim.launch.request import Launch
    from ccutool.sim.launch.result import LaunchResult
    from ccutool.source.results import Sweep

__version__ = "0.4.0"

__all__ = [
    "CcuToolError",
    "CcuToolWarning",
    "Diagnosis",
    "Finding",
    "Launch",
    "LaunchResult",
    "Launcher",
    "Program",
    "Simulation",
    "Sweep",
    "decode",
    "diagnose",
    "encode",
    "hash_tag",
    "hccl_scenario",
    "launch",
    "replay",
    "run",
    "scan",
    "simulate",
    "sweep",
    "verify",
]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that the command line does not pay for all of it at start-up."""
    if name not in __all__:
        raise AttributeError(f"module 'ccutool' has no attribute {name!r}")
    return getattr(
        import_module("ccutool.formats.ccu.tags" if name == "hash_tag" else "ccutool.api"), name
    )


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
