"""Writes exception dumps and MoE windows, for the tests, the benchmark and a sample."""

import gzip
import struct
import sys
from pathlib import Path

MIB = 1 << 20


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def header(inputs=(), spaces=()):
    """Each input is its size, dtype and shape."""
    body = field(1, b"2.0")
    for size, dtype, shape in inputs:
        body += field(
            4, field(1, dtype) + field(3, field(1, b"".join(map(varint, shape)))) + field(5, size)
        )
    body += b"".join(field(8, field(3, size)) for size in spaces)
    return struct.pack("<Q", len(body)) + body


def window(rank, ranks, absent=(), experts_each=8, cores=4):
    """A rank in its third dispatch, with the flags of all but the absent ranks."""
    data, experts = bytearray(MIB), ranks * experts_each
    for core in range(cores):
        for start, position, calls in ((768, 1, 3), (818, 2, 2)):
            struct.pack_into(
                "<6IQ",
                data,
                start * 1024 + 512 * core,
                1,
                position,
                rank,
                experts,
                ranks,
                4 * ranks,
                calls,
            )
    for slot in range(experts):
        struct.pack_into("<I", data, 32 * slot, 0 if slot % ranks in absent else 0x3F800000)
    return bytes(data)


def a3_context(rank, ranks, workspace, status):
    start = struct.pack("<QQII", 1 << 40, len(workspace), rank, ranks).ljust(
        176, b"\0"
    ) + struct.pack("<Q", MIB)
    return start.ljust(2122640, b"\0") + workspace + status


def write_sample(folder):
    """Two hosts of two ranks. Rank 2 never reaches the dispatch, and so leaves no dump."""
    for rank in (0, 1, 3):
        device = Path(folder, f"node{rank // 2}", "extra-info", "data-dump", str(rank % 2))
        device.mkdir(parents=True, exist_ok=True)
        name = "mc2_exception_info_MoeDistributeDispatchV2.1.2.20260314091500000.gz"
        (device / name).write_bytes(gzip.compress(window(rank, 4, absent=[2]), mtime=0))


if __name__ == "__main__":
    write_sample(sys.argv[1])
