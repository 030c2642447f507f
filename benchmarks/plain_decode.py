"""The peer of `decode --json`: what one would write in ten lines, checking nothing."""

import json
import struct
import sys

KEYS = (
    "type",
    "op",
    "send",
    "recv",
    "count",
    "stride",
    "tiling",
    "valid",
    "dtype",
    "repeat",
    "handle",
    "seq",
    "version",
    "xor",
)

with open(sys.argv[1], "rb") as file:
    for values in struct.iter_unpack("<IIQQQQQIIBbBBI", file.read()):
        sys.stdout.write(json.dumps(dict(zip(KEYS, values, strict=True))) + "\n")
