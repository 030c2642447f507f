"""The paths by which programs include the vendor's headers, and what each of them gives."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

CPP = Path(__file__).parents[1] / "cpp"
PRELUDE = CPP / "include/ccutool/prelude.h"
ASCENDC = CPP / "include/ccutool/ascendc.h"
# No such header exists, so a plain compile stops at once, and its error says why.
KERNEL_FILE_MARK = "ccutool/this_file_is_a_kernel"


def _paths(folder: str, names: str) -> list[str]:
    return [os.path.join(folder, f"{name}.h") for name in names.split()]


class HeaderPackage(NamedTuple):
    """Headers that the vendor ships together. A user's folders replace all of ours or none."""

    paths: list[str]  # the vendor's. If a user's folder has the first, it has the package
    ours: str  # in cpp/include/ccutool/host, in order
    aliases: Sequence[str] = ()  # other revisions' paths


_SECUREC = HeaderPackage(["securec.h"], "securec")
_ACL = HeaderPackage(_paths("acl", "acl acl_rt acl_base"), "acl")
_HCOMM = HeaderPackage(
    [
        *_paths("hccl", "hccl_types hccl_comm hccl_res hccl_channel hccl_rank_graph hccl_launch"),
        *_paths("hccl", "hccl_ccu_res hccl_sym_win hccl_res_expt"),
        *_paths("", "hcomm_primitives hcomm_res hcomm_res_defs"),
        *_paths("ccu", "ccu_types ccu_res ccu_res_defs ccu_launch"),
    ],
    "hccl_types endpoints communicators resources rank_graph thread_tasks aicpu_launch ccu_types "
    "ccu_instances",
    [
        "hccl/hcomm_primitives.h",
        *_paths("hcomm", "hcomm_primitives hcomm_res hcomm_res_defs"),
        "hcomm/ccu/hcomm_res_ccu_entity_defs.h",
        "ccu/ccu_api/ccu_types.h",
    ],
)
_HOST_LAUNCH = HeaderPackage(
    ["ccu/ccu_host_launch.h"],
    "ccu_host_launch",
    [*_paths("ccu/hcomm", "ccu_api_types ccu_resource_api"), "ccu/experimental/ccu_resource_api.h"],
)
# Each path of these gives them all, so that programs need not include exactly the right one.
_TOGETHER = (_SECUREC, _ACL, _HCOMM, _HOST_LAUNCH)
_ON_REQUEST = (
    HeaderPackage(["hccl/hccl_diag.h"], "diagnostics"),
    HeaderPackage(["hccl/hccl.h"], "collectives"),
)
_LANGUAGE = "primitives variable address event buffer local_addr remote_addr array func loop utils"


def _includes(paths: Iterable[str]) -> str:
    return "".join(f"#include <{path}>\n" for path in paths)


def _our_paths(package: HeaderPackage) -> list[str]:
    return [f"ccutool/host/{name}.h" for name in package.ours.split()]


def _with_bare_names(headers: dict[str, str]) -> dict[str, str]:
    """Programs also name the headers of acl/, ccu/ and hccl/ with no folder."""
    split = ((path.partition("/"), text) for path, text in headers.items())
    bare = {name: text for (folder, _, name), text in split if folder in ("acl", "ccu", "hccl")}
    return bare | headers


def _ascendc_headers() -> dict[str, str]:
    """Return the vendor's paths to Ascend C. A file that reaches one is compiled as a kernel."""
    basic = [
        *_paths("", "kernel_common kernel_tensor kernel_tpipe kernel_type kernel_operator_intf"),
        *_paths("", "kernel_operator_list_tensor_intf kernel_basic_intf kernel_vec_intf"),
        *_paths("", "kernel_cube_intf adv_api/reduce/sum"),
        *_paths("basic_api", "kernel_basic_intf kernel_operator_intf kernel_vec_intf"),
        *_paths("basic_api", "kernel_cube_intf"),
        *_paths("", "lib/hccl/hccl adv_api/hccl/hccl"),
        *_paths("utils/std", "algorithm type_traits"),
        *_paths("utils/debug", "asc_assert asc_printf"),
    ]
    with_matmul = [
        *_paths("", "kernel_operator lib/matmul_intf lib/matrix/matmul/matmul adv_api/matmul_intf"),
        *_paths("", "lib/matmul/matmul lib/matmul/matmul_intf"),
        *_paths("adv_api/matmul", "matmul matmul_intf"),
    ]
    mark = f"#ifndef CCUTOOL_ASCENDC_H\n#include <{KERNEL_FILE_MARK}>\n#endif\n"
    text = mark + _includes(["ccutool/ascendc/assertion.h"])
    return {
        **dict.fromkeys(basic, text),
        **dict.fromkeys(with_matmul, text + _includes(["ccutool/ascendc/matmul_choice.h"])),
    }


def _tiling_headers() -> dict[str, str]:
    """Return the vendor's paths to tilings, which host code includes too."""
    config = ["tiling/tiling_api.h", "tiling/hccl/hccl_tiling.h", "adv_api/hccl/hccl_tiling.h"]
    return {
        "kernel_tiling/kernel_tiling.h": _includes(["ccutool/ascendc/tiling_records.h"]),
        "ascendc/host_api/tiling/template_argument.h": "",  # its macros are in keywords.h
        **dict.fromkeys(config, _includes(["ccutool/ascendc/tiling_config.h"])),
    }


def runtime_parts() -> dict[str, str]:
    """Return each folder of cpp/cores as one file, which compiles faster and runs faster."""
    folders = (CPP / "cores/checker", CPP / "cores/instructions")
    return {
        f"ccutool/{folder.name}.cc": _includes(map(str, sorted(folder.glob("*.cc"))))
        for folder in folders
    }


def language_headers() -> dict[str, str]:
    """Return the text of each header of the kernel language. These hide a user's own."""
    paths = []
    for folder, suffix in (("ccu", ".hpp"), ("ccu/hcomm", ".hpp"), ("ccu/ccu_api", ".h")):
        for variant in ("", "_dl"):
            paths += [f"{folder}/ccu_{name}{variant}{suffix}" for name in _LANGUAGE.split()]
            paths.append(f"{folder}/ccu_control_flow_macro{variant}.h")
    headers = dict.fromkeys(paths, _includes(["ccutool/language.h"]))
    headers["ccu/asc_ccu.h"] = _includes(["ccutool/language.h", "ccutool/host.h"])
    headers["ccu/ccu_types_dl.h"] = _includes(["ccu/ccu_types.h"])
    return _with_bare_names(headers) | _ascendc_headers() | _tiling_headers()


class HostHeaders:
    """The host's headers for a program with these `-I` folders, which may hold the vendor's."""

    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = folders
        self.has_vendors_types = any(map(self._is_replaced, _TOGETHER))
        self.has_vendors_hcomm = self._is_replaced(_HCOMM)

    def _users_have(self, path: str) -> bool:
        return any(os.path.exists(os.path.join(folder, path)) for folder in self._folders)

    def _is_replaced(self, package: HeaderPackage) -> bool:
        return self._users_have(package.paths[0])

    def _whole(self, package: HeaderPackage) -> list[str]:
        if self._is_replaced(package):
            return list(filter(self._users_have, package.paths))
        return _our_paths(package)

    def texts(self) -> dict[str, str]:
        """Return the text of each header, by its path. A user's own file at a path hides it."""
        headers = {}
        for package in (*_TOGETHER, *_ON_REQUEST):
            # The vendor's headers include one another, and must not get more than they ask for.
            gives_all = package in _TOGETHER and not self.has_vendors_types
            whole = ["ccutool/host.h"] if gives_all else self._whole(package)
            for path in (*package.paths, *package.aliases):
                headers[path] = _includes([path] if self._users_have(path) else whole)
        everything = _includes(path for package in _TOGETHER for path in self._whole(package))
        standard = _includes(["ccutool/prelude.h", "memory"])
        types = _HCOMM.paths[0] if self.has_vendors_hcomm else _our_paths(_HCOMM)[0]
        return _with_bare_names(headers) | {
            "ccutool/host.h": f"#pragma once\n{standard}{everything}",
            "ccutool/hccl_types.h": _includes([types]),
        }
