"""The one check, before any work, that a command's output files destroy nothing."""

import os
from collections.abc import Callable, Mapping, Sequence

from ccutool.core.errors import CcuToolError
from ccutool.files.output import refuse_to_replace
from ccutool.files.source import size_on_disk

_KERNEL_SUFFIXES = (".cc", ".cpp", ".cxx", ".asc", ".h", ".hpp")


def _is_scenario(path: str) -> bool:
    from ccutool.sim.simulate import is_scenario

    return is_scenario(os.path.abspath(path))


def _is_xml(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(4096).lstrip().startswith(b"<")


def _is_no_kernel(path: str) -> bool:
    return not (path.endswith(_KERNEL_SUFFIXES) or _is_scenario(path))


def _is_no_log(path: str, inputs: Sequence[str]) -> bool:
    """Whether it is an earlier report, or else lies in no folder that is read."""
    from ccutool.diagnosis.read import is_own_output
    from ccutool.files.packing import open_source

    with open_source(os.path.abspath(path)) as source:
        if is_own_output(source):
            return True
    seen = set()
    for folder, below, names in (step for top in inputs for step in os.walk(top, followlinks=True)):
        if os.path.realpath(folder) in seen:
            below.clear()
        seen.add(os.path.realpath(folder))
        files = [os.path.join(folder, name) for name in names]
        if any(os.path.exists(file) and os.path.samefile(file, path) for file in files):
            return False
    return True


def guard_outputs(paths: Mapping[str, str | None], inputs: Sequence[str]) -> None:
    """`paths` has each option's file, if it was given.

    With its file name forgotten, `--junit *.toml` names the first input. So an option replaces
    only the kind of file that it could have written.
    """
    rules: dict[str, tuple[Callable[[str], bool], str]] = {
        "--junit": (_is_xml, "this file, which is not XML"),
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
