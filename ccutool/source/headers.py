"""The paths by which programs include the vendor's headers. Each forwards to one of ours."""

from pathlib import Path

CPP = Path(__file__).parent / "cpp"

_HOST = {
    "acl": "acl acl_rt acl_base",
    "hccl": "hccl_types hccl_comm hccl_res hccl_res_expt hccl_rank_graph hccl_ccu_res "
    "hcomm_primitives",
    "hcomm": "hcomm_primitives",
    "hcomm/ccu": "hcomm_res_ccu_entity_defs",
    "ccu": "ccu_types ccu_res ccu_res_defs ccu_launch ccu_host_launch",
    "ccu/hcomm": "ccu_api_types ccu_resource_api",
    "ccu/ccu_api": "ccu_types",
    "ccu/experimental": "ccu_resource_api",
}
_LANGUAGE = "primitives variable address event buffer local_addr remote_addr array func loop"


def forwarding_headers() -> dict[str, str]:
    """Return the text of each forwarding header, by its include path."""
    ours = {
        f"{folder}/{name}.h": "host" for folder, names in _HOST.items() for name in names.split()
    }
    for folder, suffix in (("ccu", "hpp"), ("ccu/hcomm", "hpp"), ("ccu/ccu_api", "h")):
        ours |= {f"{folder}/ccu_{name}.{suffix}": "language" for name in _LANGUAGE.split()}
        ours[f"{folder}/ccu_control_flow_macro.h"] = "language"
    ours |= {"ccu/asc_ccu.h": "language", "securec.h": "securec"}
    # Programs also name those of ccu/ and hccl/ with no folder.
    for path, name in list(ours.items()):
        folder, _, bare = path.partition("/")
        if folder in ("ccu", "hccl"):
            ours.setdefault(bare, name)
    return {path: f"#include <ccutool/{name}.h>\n" for path, name in ours.items()}
