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
    path = VECTORS / name
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def each(name, label=None):
    """Run a test for each row of a list, or each entry of an object, of one file."""
    data = load(name)
    if isinstance(data, dict):
        return pytest.mark.parametrize(("case", "row"), list(data.items()), ids=list(data))
    return pytest.mark.parametrize("row", data, ids=[row[label] if label else None for row in data])
