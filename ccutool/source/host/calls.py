"""What a handler of a message is given, and what it may answer."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from typing import Any, TypeVar

from ccutool.core.codes import Code
from ccutool.source.build.sites import Site, Sites
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.steps import HostStep
from ccutool.source.host.threads import ProgramThread
from ccutool.source.host.wire import WireMessage

# The statuses that HcclResult and CcuResult share.
E_PARA, E_NOT_FOUND, E_UNAVAIL = 1, 6, 7


class Deferred(Enum):
    """The answer of a handler that leaves its caller waiting."""

    LATER = auto()


LATER = Deferred.LATER

# A reply's rows: none, one number, or several rows.
Answer = int | Sequence[int] | Sequence[tuple[int, ...]] | Deferred | None


class CallFailed(Exception):
    """Makes a call return `status` with no finding: it is a query, or the cause is reported."""

    def __init__(self, status: int = E_PARA) -> None:
        self.status = status


def refusal(text: str, *others: Site) -> Misuse:
    """Return the exception for a call that the vendor's stack would refuse."""
    return Misuse(Code.BAD_HOST_CALL, text, *others)


def text_of(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")


class Caller:
    """The thread that sent a message, and the line that it was at."""

    def __init__(self, thread: ProgramThread, message: WireMessage, sites: Sites) -> None:
        self.thread, self.message, self._sites = thread, message, sites

    @property
    def site(self) -> Site:
        return self._sites.of(self.message.stack)

    @property
    def rank(self) -> int:
        """Its device, or -1 if it has none."""
        return -1 if self.thread.device is None else self.thread.device

    @property
    def device(self) -> int:
        if self.thread.device is None:
            raise refusal("this thread has not called aclrtSetDevice")
        return self.thread.device

    def step(self) -> HostStep:
        return HostStep.of(self.message.title(), self.site)


Handler = Callable[[Any, Caller], Answer]
_Method = TypeVar("_Method")


def answers(kind: type[WireMessage]) -> Callable[[_Method], _Method]:
    """Mark a method as the handler of a kind of message."""

    def mark(method: _Method) -> _Method:
        vars(method)["answered"] = kind
        return method

    return mark


def handlers_of(owner: object) -> Iterator[tuple[type[WireMessage], Handler]]:
    for name, member in vars(type(owner)).items():
        if kind := getattr(member, "answered", None):
            yield kind, getattr(owner, name)
