"""The line methods of `Program`. Editors and type checkers read the generated `lines.pyi`."""

from ccutool.sim.builder.methods import build_method
from ccutool.sim.builder.recorder import Recorder
from ccutool.sim.builder.signatures import line_methods


class LineMethods(Recorder):
    """A method for each line of the scenario language."""


for _declared in line_methods():
    setattr(LineMethods, _declared.name, build_method(_declared, LineMethods))
