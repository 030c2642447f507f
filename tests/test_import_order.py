"""The simulator and `run` can be read from the bottom up: no imports form a cycle."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name

import pytest
from support import ROOT


def imported_names(source, package):
    """Yield every dotted name imported, also inside functions and under `TYPE_CHECKING`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def import_graph(root, folder):
    """Return, for each module under the folder, the others there that it imports."""
    graph = {}
    for path in sorted((root / folder).rglob("*.py")):
        package = ".".join(path.relative_to(root).parent.parts)
        module = package if path.stem == "__init__" else f"{package}.{path.stem}"
        graph[module] = set(imported_names(path.read_text(), package)) - {module}
    return {module: names & graph.keys() for module, names in graph.items()}


def find_cycle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_the_simulator_has_no_import_cycle():
    graph = import_graph(ROOT, "ccutool/sim")
    assert "ccutool.sim.cores.device" in graph["ccutool.sim.cores.core"]
    assert find_cycle(graph) is None


def test_the_rooms_of_run_import_one_way():
    graph = import_graph(ROOT, "ccutool/source")
    rooms = ["build", "host", "ccu", "cores", "checks"]

    def floor(module):
        room = [*module.split("."), ""][2]
        return rooms.index(room) if room in rooms else len(rooms)

    assert find_cycle(graph) is None
    assert [(a, b) for a, names in graph.items() for b in names if floor(b) > floor(a)] == []


@pytest.mark.parametrize(
    "source",
    [
        "import pkg.high",
        "from pkg import high",
        "from . import high",
        "if TYPE_CHECKING:\n    from pkg.high import Thing",
        "def late():\n    from .high import Thing",
    ],
)
def test_every_form_of_import_counts(source, tmp_path):
    (tmp_path / "pkg").mkdir()
    (tmp_path / "pkg/high.py").write_text("import pkg.low")
    (tmp_path / "pkg/low.py").write_text(source)
    assert set(find_cycle(import_graph(tmp_path, "pkg"))) == {"pkg.high", "pkg.low"}
