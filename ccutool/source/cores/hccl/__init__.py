"""The bridge from a kernel's `Hccl<>` to the clients and servers of `sim/hccl`."""
