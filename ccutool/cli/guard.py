"""The one check, before any work, that a command's output files destroy nothing."""

import os
from collections.abc import Callable, Mapping, Sequence

from ccutool.core.errors import CcuToolError
from ccutool.files.output import refuse_to_replace
from ccutool.files.source import size_on_disk
from ccutool.files.source_text import CPP_SUFFIXES


def _is_scenario(path: str) -> bool:
    from ccutool.sim.simulate import is_scenario

    return is_scenario(os.path.abspath(path))


def _head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(4096).lstrip()


def _is_xml(path: str) -> bool:
    return _head(path).startswith(b"<")


def _is_sarif(path: str) -> bool:
    head = _head(path)
    return path.endswith(".sarif") or (
        head.startswith(b"{") and b'"runs"' in head and b'"2.1.0"' in head
    )


def _is_no_kernel(path: str) -> bool:
    return not (path.endswith(CPP_SUFFIXES) or _is_scenario(path))


def _is_no_log(path: str, inputs: Sequence[str]) -> bool:
    """Whether it is an earlier report, or else lies in no folder that is read."""
    from ccutool.diagnosis.read import is_own_output
    from ccutool.files.packing import open_source
    from ccutool.files.walk import is_found_in

    with open_source(os.path.abspath(path)) as source:
        if is_own_output(source):
            return True
    return not is_found_in(inputs, path)


def guard_outputs(paths: Mapping[str, str | None], inputs: Sequence[str]) -> None:
    """`paths` has each option's file, if it was given.

    With its file name forgotten, `--junit *.toml` names the first input. So an option replaces
    only the kind of file that it could have written.
    """
    rules: dict[str, tuple[Callable[[str], bool], str]] = {
        "--junit": (_is_xml, "this file, which is not XML"),
        "--sarif": (_is_sarif, "this file, which is not SARIF"),
        "--trace": (_is_no_kernel, "this scenario or kernel"),
        "--replay": (_is_scenario, "this file, which is not a scenario"),
        "--emit": (_is_scenario, "this file, which is not a scenario"),
        "--report": (
            lambda path: _is_no_log(path, inputs),
            "this file, which is an input and no earlier report",
        ),
    }
    taken: dict[str, str] = {}
    for option, path in paths.items():
        if path is None:
            continue
        refuse_to_replace(path, inputs)
        other = taken.setdefault(os.path.realpath(path), option)
        if other != option and (os.path.isfile(path) or not os.path.exists(path)):
            raise CcuToolError(f"{other} and {option} name one file; give each its own", path)
        may_replace, what = rules[option]
        if size_on_disk(path) and not may_replace(path):
            raise CcuToolError(f"{option} would replace {what}; name another", path)
