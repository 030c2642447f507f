"""The HCCL_BUFFSIZE that MoE dispatch and combine need, by the vendor's formulas."""

from bisect import bisect_right
from dataclasses import dataclass, replace

from ccutool.core.errors import CcuToolError
from ccutool.core.limits import MIB
from ccutool.core.spelling import choose
from ccutool.core.values import integer
from ccutool.formats.dumps.window import NONE_SHARED, SharedExperts

CHIPS = ("a2", "a3", "950")
ALGORITHMS = ("fullmesh", "fullmesh_v2", "hierarchy")
_ALGORITHMS_OF = {
    "a2": ("fullmesh", "hierarchy"),
    "a3": ALGORITHMS,
    "950": ("fullmesh", "fullmesh_v2", "ccu"),
}
_TOKEN_EXTRA = 44
_CCU_FLAGS = 72 * 512  # assumed: 512 bytes for each vector core
_LARGEST = 1 << 24


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def setting_on_950(needed_bytes: int) -> int:
    """Return the HCCL_BUFFSIZE, in MiB, for a 950: it provides twice that, less 1 MiB."""
    return _round_up(needed_bytes + MIB, 2 * MIB) // (2 * MIB)


@dataclass
class MoeShape:
    """The parameters of an MoE dispatch and combine that decide its buffer size."""

    chip: str
    batch: int  # the largest of any rank
    hidden: int
    ranks: int
    experts: int
    top_k: int
    shared: SharedExperts = NONE_SHARED
    algorithm: str = "fullmesh"

    def __post_init__(self) -> None:
        self.chip = choose(self.chip, "chip", CHIPS)
        self.algorithm = choose(
            self.algorithm, f"algorithm for {self.chip}", _ALGORITHMS_OF[self.chip]
        )
        for name in ("batch", "hidden", "ranks", "experts", "top_k"):
            integer(getattr(self, name), name, 1, _LARGEST)
        routed_ranks = self.ranks - self.shared.ranks
        if routed_ranks < 1 or self.experts % routed_ranks:
            raise CcuToolError(
                f"{self.experts} experts do not divide among the {routed_ranks} ranks that hold "
                f"them"
            )
        self.local_experts = self.experts // routed_ranks

    def terms(self) -> dict[str, int]:
        """The bytes needed, by what they are for."""
        batch, token, top_k = self.batch, 2 * self.hidden, self.top_k
        if (self.chip, self.algorithm) == ("a2", "hierarchy"):
            each = _round_up(batch * (token + 16 * _round_up(top_k, 8)), 512)
            return {
                "tokens for each expert": self.experts * each,
                "tokens for each host": 2 * (self.ranks // 8) * each,
                "fixed": 8 * MIB,
            }
        if self.chip == "a2":
            return {
                "tokens, twice": 2 * batch * self.ranks * min(self.local_experts, top_k) * token,
                "fixed": 4 * MIB,
            }
        if self.algorithm == "hierarchy":
            return {
                "tokens for each expert": self.experts
                * batch
                * (token + 32 * (3 * (top_k + 7) // 8) + 64),
                "fixed": 404 * MIB,
            }
        if self.algorithm == "ccu":
            sent = batch * _round_up(token, 512) * self.local_experts
            return {"tokens, twice": 2 * self.ranks * sent, "flags": _CCU_FLAGS + 1024 * self.ranks}
        padded = _round_up(token, 32) + _TOKEN_EXTRA
        sent = (
            _round_up(padded, 480) // 480 * 512
            if self.algorithm == "fullmesh_v2"
            else _round_up(padded, 512)
        )
        terms = {
            "dispatch, twice": 2 * batch * self.ranks * self.local_experts * sent,
            "combine, twice": 2 * batch * (top_k + self.shared.experts) * _round_up(token, 512),
        }
        return terms | ({"flags": 1024 * self.ranks} if self.chip == "950" else {})

    @property
    def needed_mb(self) -> int:
        """The MiB needed, rounded as in the vendor's error message."""
        needed = sum(self.terms().values())
        return _round_up(needed, MIB) // MIB if self.chip == "a2" else needed // MIB + 1

    @property
    def setting_mb(self) -> int:
        return setting_on_950(sum(self.terms().values())) if self.chip == "950" else self.needed_mb

    def largest_batch(self, setting_mb: int) -> int:
        """Return the largest batch that fits a setting, or 0 if not even one token does."""
        return bisect_right(
            range(1, _LARGEST), setting_mb, key=lambda batch: replace(self, batch=batch).setting_mb
        )
