import json
import re
from pathlib import Path

import pytest
from support import needs_compiler

import ccutool

pytestmark = needs_compiler
GRAPH = Path(__file__).with_name("graph.cc")
CLOS, CUSTOM = 0, 5


@pytest.fixture
def layers(capfd):
    """What a rank is told of each layer. `dies` has the die of each link to each rank."""

    def ask(ranks, topology, rank):
        server = re.search(r"server=(\d+)", topology or "")
        params = {"rank": rank, "server": int(server[1]) if server else ranks}
        ccutool.run(GRAPH, ranks=ranks, topology=topology, params=params)
        found = list(map(json.loads, capfd.readouterr().out.splitlines()))
        for layer in found:
            layer["dies"] = [layer.pop(f"dies {peer}") for peer in range(ranks)]
        return found

    return ask


def test_one_mesh_is_the_default(layers):
    everyone = [0, 1, 2]
    assert layers(3, None, 1) == [
        {"ranks": everyone, "sizes": [3], "mesh": everyone, "type": CUSTOM, "dies": [[0], [], [0]]}
    ]


def test_servers_are_joined_by_a_second_layer(layers):
    near, far = layers(5, "server=2", 2)
    assert (near["ranks"], near["sizes"], near["dies"]) == (
        [2, 3],
        [2, 2, 1],
        [[], [], [], [0], []],
    )
    assert (far["clos"], far["sizes"], far["type"]) == ([0, 1, 2, 3, 4], [5], CLOS)
    assert far["dies"] == [[1], [1], [], [1], [1]]


def test_two_dies_split_a_server_in_halves(layers):
    assert layers(8, "server=4, dies=2", 6)[0]["dies"] == [[], [], [], [], [0], [0], [], [1]]


def test_small_meshes_share_a_switch(layers):
    (layer,) = layers(4, "mesh=2", 3)
    assert (layer["mesh"], layer["clos"], layer["ranks"]) == ([2, 3], [0, 1, 2, 3], [0, 1, 2, 3])
    assert layer["dies"] == [[1], [1], [0, 1], []]


@pytest.mark.parametrize(
    ("topology", "words"),
    [
        ("server=0", "server"),
        ("dies=3", "dies"),
        ("server=4,mesh=3", "mesh=3"),
        ("server=4,mesh=8", "mesh=8"),
        ("server=3,dies=2", "halves"),
        ("servers=2", "server"),
        ("mesh", "mesh=N"),
        ("mesh=2,mesh=4", "twice"),
    ],
)
def test_an_impossible_topology(cli, topology, words):
    assert cli("run", GRAPH, "--topology", topology).refused("--topology", words)
