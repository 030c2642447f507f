"""The Python types that the methods of `Program` take."""

from collections.abc import Iterable
from typing import SupportsIndex

Number = SupportsIndex  # Python's integers and numpy's
Numbers = Iterable[SupportsIndex]
Key = str | SupportsIndex  # a name, or its number
Address = str | SupportsIndex  # `x`, `x+128`, or a plain address

# By their spelling in the stub.
TYPES: dict[str, object] = {
    "bool": bool,
    "float": float,
    "str": str,
    "Number": Number,
    "Numbers": Numbers,
    "Number | Numbers": Number | Numbers,
    "Key": Key,
    "Address": Address,
}
