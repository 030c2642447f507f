"""What one launch asks for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields

from ccutool.core.catalog import code_tables
from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import SCHEMA
from ccutool.core.spelling import choose
from ccutool.core.tables import any_case, mapping, required, sequence, table
from ccutool.core.values import U32, U64, boolean, integer, is_integer
from ccutool.core.wording import joined, quote
from ccutool.files.documents import read_document
from ccutool.files.source import Source
from ccutool.formats.ccu.kernel import CcuKernel
from ccutool.formats.ccu.tags import hash_tag

FAULTS = (
    "api-missing",
    "register-start",
    "register",
    "register-end",
    "task-args-num",
    "zero-handle",
    "kernel-missing",
    "generate",
    "exception",
    "multi-task",
    "runtime",
)
_WIDTHS = {
    "num_blocks": U32,
    "die_mask": U64,
    "cache_tag": U64,
    "device": U32,
    "instance": U64,
    "instructions": U32,
    "arg_size": U32,
}


CACHE_KEYS = ("tag", "scoped")
_WITH_OWN_RESULT = ("register-start", "register", "register-end", "task-args-num", "generate")


def _fault(value: object) -> str:
    """Parse `STEP` or `STEP=RESULT`, and return it in its standard spelling."""
    name, has_result, result = value.partition("=") if isinstance(value, str) else (value, "", "")
    step = choose(name, "step to fail", FAULTS)
    if not has_result:
        return step
    if step not in _WITH_OWN_RESULT:
        raise CcuToolError(
            f"{step} has a fixed result; only {joined(_WITH_OWN_RESULT, 5)} return the backend's "
            f"own"
        )
    codes = {
        key.removeprefix("CCU_E_"): entry["number"]
        for key, entry in code_tables()["ccu"].items()
        if key.startswith("CCU_E_")
    }
    bare = result.upper().removeprefix("CCU_E_")
    by_number = [
        key
        for key, number in codes.items()
        if is_integer(result) and number == integer(result, "a result")
    ]
    return f"{step}={by_number[0] if by_number else choose(bare, 'result', codes)}"


@dataclass
class Launch:
    """The arguments of `asccomm_ccu_host_kernel_launch`, and the model around it.

    The defaults succeed. None for `kernel` or `args`, and False for `cfg` or `stream`, stand
    for a null pointer.
    """

    kernel: str | None = "kernel"
    args: Sequence[int] | None = ()
    num_blocks: int = 1
    die_mask: int = 1
    cache_tag: int = 0
    tag: str | bytes | None = None  # hashed into `cache_tag`
    cfg: bool = True
    stream: bool = True
    fail: str | None = None
    legacy: bool = False  # through HcommCcuHostKernelLaunch, which only forwards
    device: int = 0
    instance: int = 1
    instructions: int = 4
    arg_size: int = 13
    context: bool = True
    foreign_stream: bool = False
    program: str | os.PathLike[str] | None = None  # a file of real instructions
    start: int | None = None  # the first id, for bare bytes
    cache_key: str = "tag"  # or "scoped": the tag, the instance and the die

    def __post_init__(self) -> None:
        for name, high in _WIDTHS.items():
            setattr(self, name, integer(getattr(self, name), name, 0, high))
        for name in ("cfg", "stream", "legacy", "context", "foreign_stream"):
            setattr(self, name, boolean(getattr(self, name), name))
        if isinstance(self.tag, bytearray):
            self.tag = bytes(self.tag)
        for name, types in (("kernel", str), ("tag", str | bytes)):
            if getattr(self, name) is not None and not isinstance(getattr(self, name), types):
                raise CcuToolError(f"{name} must be text or null, not {quote(getattr(self, name))}")
        if self.args is not None:
            self.args = tuple(integer(word, "an arg") for word in sequence(self.args, "args"))
        if self.fail is not None:
            self.fail = _fault(self.fail)
        self.cache_key = choose(self.cache_key, "cache key", CACHE_KEYS)
        self.start = None if self.start is None else integer(self.start, "start", 0, 0xFFFF)
        self.code = self._read_program()
        if self.tag is not None:
            hashed = hash_tag(self.tag)
            if self.cache_tag not in (0, hashed):
                raise CcuToolError("give a tag or a cache tag, not both")
            self.cache_tag = hashed

    def _read_program(self) -> CcuKernel | None:
        if self.program is None:
            if self.start is not None:
                raise CcuToolError("start is the first id of a program, and none is given")
            return None
        if not isinstance(self.program, str | os.PathLike):
            raise CcuToolError(f"program must be a path, not {quote(self.program)}")
        from ccutool.codec.kernels import read_kernel

        if self.kernel == Launch.kernel:
            self.kernel = os.path.basename(self.program)
        return read_kernel(os.fspath(self.program), self.start)

    @property
    def arg_count(self) -> int:
        """The number of arguments that the kernel loads if known, or else the number given."""
        return self.code.arg_count if self.code else len(self.args or ())

    @property
    def failing_step(self) -> str | None:
        return self.fail and self.fail.partition("=")[0]

    @property
    def failing_result(self) -> str:
        """The backend's own code, without its `CCU_E_`."""
        return (self.fail or "").partition("=")[2] or "INTERNAL"

    @classmethod
    def from_values(cls, values: object) -> "Launch":
        return cls(**table(values, "a launch", (field.name for field in fields(cls))))


def read_launches(source: Source, cache_key: str | None = None) -> list[Launch]:
    """The launches of a `{"launches": [...]}` document."""
    document = read_document(
        source, ("launches", "schema", *(field.name for field in fields(Launch)))
    )
    integer(any_case(mapping(document, "the document"), "schema", SCHEMA), "schema", 1, SCHEMA)
    values = table(document, "the document", ("launches", "schema", "name", "expect"))
    launches = []
    for number, item in enumerate(sequence(required(values, "launches"), "launches"), 1):
        with located(f"launch {number}"):
            given = table(item, "a launch", (field.name for field in fields(Launch)))
            if isinstance(given.get("program"), str):
                given["program"] = os.path.join(os.path.dirname(source.name), given["program"])
            given |= {"cache_key": cache_key} if cache_key else {}
            launches.append(Launch(**given))
    if not launches:
        raise CcuToolError("launches is empty")
    return launches
