"""What the instructions compute, against numpy. The kernel beside this file holds the cases."""

from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16
from support import cases_in, needs_compiler

import ccutool

pytestmark = needs_compiler

SOURCE = Path(__file__).with_name("arithmetic.asc")
BYTES = 2048


def dtype(name):
    return np.dtype(bfloat16 if name == "bf" else name)


def inputs():
    """Return values of each type, in the kernel's order. Floats have ties and denormal halves."""
    chance, made = np.random.default_rng(0), {}
    for name in ("f4", "f2", "bf", "i4", "i2"):
        count = 2 * BYTES // dtype(name).itemsize
        floats = chance.normal(size=count) * 10.0 ** chance.integers(-7, 4, count)
        floats[::9] = chance.integers(-300, 300, len(floats[::9])) + 0.5
        whole = np.frombuffer(chance.bytes(2 * BYTES), dtype(name))
        made[name] = whole if name[0] == "i" else floats.astype(dtype(name))
    return made


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    data = tmp_path_factory.mktemp("arithmetic") / "data"
    data.write_bytes(b"".join(values.tobytes() for values in inputs().values()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DATA", str(data))
        ccutool.run(SOURCE, ranks=1, auto_sync=False).assert_ok()
    return np.fromfile(data, np.uint8).reshape(-1, BYTES)


@pytest.mark.parametrize(
    ("line", "given", "made", "formula"), cases_in(SOURCE, r"(\w\w) (\w\w) (.*)")
)
def test_an_instruction(results, line, given, made, formula):
    a, b = inputs()[given].reshape(2, -1)
    with np.errstate(all="ignore"):
        values = eval(formula, vars(np) | {"a": a, "b": b, "bfloat16": bfloat16})
        wanted = np.zeros(BYTES // dtype(made).itemsize, dtype(made))
        wanted[: len(values)] = values
    np.testing.assert_array_equal(results[line].view(dtype(made)).astype("f8"), wanted.astype("f8"))
