"""The reference data, which lives beside the checkout and is not part of it."""

import json
import os

import pytest
from support import ROOT

VECTORS = ROOT.parent / "shared" / "vectors"

if not VECTORS.is_dir() and os.environ.get("CCUTOOL_REQUIRE_VECTORS"):
    raise RuntimeError(f"the conformance tests must run, and {VECTORS} is missing")
needs_vectors = pytest.mark.skipif(not VECTORS.is_dir(), reason="no reference data")


def load(name):
    """With no reference data there are no rows, and the tests are skipped."""
    return json.loads((VECTORS / name).read_text(encoding="utf-8")) if VECTORS.is_dir() else {}


def each(name, label=None):
    """Run a test for each row of a list."""
    rows = list(load(name))
    return pytest.mark.parametrize("row", rows, ids=[row[label] if label else None for row in rows])


def each_case(name):
    """Run a test for each entry of an object."""
    cases = load(name)
    return pytest.mark.parametrize(("case", "row"), list(cases.items()), ids=list(cases))
