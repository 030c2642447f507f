"""What a file's path says about who wrote it."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ccutool.logs.clock import name_seconds

_FLAGS = re.I | re.A
_LOG_NAME = re.compile(r"(plog|device)(?:-app|-parser)?-(\d{1,10})[_-](\d+)", _FLAGS)
_DEVICE_FOLDER = re.compile(r"device-(\d{1,5})", _FLAGS)
_RANK = re.compile(r"(?<![a-z])rank[-_ ]?(\d{1,5})(?!\d)", _FLAGS)
_GROUP_FOLDER = re.compile(r"group(?:[-_](.+)|(\d+))", _FLAGS)
_GROUP_IN_NAME = re.compile(r"(?<![a-z])group(?!s\b|s_)[-_]?([a-z0-9]+)", _FLAGS)
_TREE = ("log", "logs", "ascend", "cann", "host", "dfx")
_STAMP_DIGITS = 17


class Origin(NamedTuple):
    """What a file's path says about its writer: host, pid, device, rank and group."""

    host: str  # its folder
    pid: int | None
    created: float | None
    device: int | None
    device_log: bool
    name_rank: int | None  # from the file's own name
    folder_rank: int | None
    group: str | None


def _host(folders: list[str]) -> str:
    """Return the host's folder: the one above `debug/` and `run/`."""
    rest = list(folders)
    if rest and (rest[-1].lower() == "plog" or _DEVICE_FOLDER.fullmatch(rest[-1])):
        rest.pop()
    if rest and rest[-1].lower() in ("debug", "run", "security"):
        rest.pop()
    return "/".join(rest) or "."


def _first(matches: Iterable[re.Match[str] | None]) -> str | None:
    return next((match[match.lastindex or 1] for match in matches if match), None)


def _number(text: str | None) -> int | None:
    return None if text is None else int(text)


@lru_cache(maxsize=256)
def _from_folders(folder: str, root: str) -> Origin:
    folders = folder.split("/") if folder else []
    root_depth = min(len(root.rstrip("/").split("/")), len(folders))
    own = folders[max(0, root_depth - 1) :]
    # Nearest first. Above the path that the user gave, only a folder named just rankN counts.
    rank = _first(map(_RANK.search, reversed(own))) or _first(
        map(_RANK.fullmatch, reversed(folders))
    )
    device = _number(_first(map(_DEVICE_FOLDER.fullmatch, folders[-1:])))
    group = _first(map(_GROUP_FOLDER.fullmatch, reversed(own)))
    return Origin(
        _host(folders), None, None, device, device is not None, None, _number(rank), group
    )


@lru_cache(maxsize=256)
def origin_of(path: str, root: str = "") -> Origin:
    """Parse a file's path into an `Origin`. `root` is the user's path that it was found under."""
    folder, _, name = path.replace("\\", "/").rpartition("/")
    origin = _from_folders(folder, root)
    if log := _LOG_NAME.match(name):
        created = name_seconds(log[3]) if len(log[3]) == _STAMP_DIGITS else None
        origin = origin._replace(
            pid=int(log[2]), created=created, device_log=log[1].lower() == "device"
        )
    return origin._replace(
        name_rank=_number(_first([_RANK.search(name)])),
        group=_first([_GROUP_IN_NAME.search(name)]) or origin.group,
    )


def host_label(host: str) -> str:
    """Return the part of a folder that names the host: `logs/node-a/ascend/log` gives `node-a`."""
    parts = host.split("/")
    return next((part for part in parts[::-1] if part.lower() not in _TREE), os.path.basename(host))
