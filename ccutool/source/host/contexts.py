"""The blocks of host memory that a communicator keeps for its operators, by engine and tag."""

from ccutool.core.wording import quote
from ccutool.source.host import messages
from ccutool.source.host.calls import (
    E_NOT_FOUND,
    Answer,
    Caller,
    CallFailed,
    answers,
    refusal,
    text_of,
)
from ccutool.source.host.communicators import CommHandle, Communicators
from ccutool.source.host.wire import Allocation

ContextKey = tuple[CommHandle, int, bytes]


class EngineContexts:
    """The contexts of every communicator. The fakes allocate and free their memory."""

    def __init__(self, communicators: Communicators) -> None:
        self._communicators = communicators
        self._contexts: dict[ContextKey, Allocation] = {}

    def _key(self, call: messages.ContextRequest, caller: Caller) -> ContextKey:
        return self._communicators.get(call, caller), call.engine, call.tag

    def _existing(self, call: messages.ContextRequest, caller: Caller) -> Allocation:
        if (context := self._contexts.get(self._key(call, caller))) is None:
            raise refusal(f"that engine has no context with the tag {quote(text_of(call.tag))}")
        return context

    @answers(messages.HcclEngineCtxCreate)
    def _create(self, call: messages.HcclEngineCtxCreate, caller: Caller) -> Answer:
        key = self._key(call, caller)
        if not call.size:
            raise refusal("its size is 0")
        if key in self._contexts:
            raise refusal(
                f"that engine already has a context with the tag {quote(text_of(call.tag))}"
            )
        self._contexts[key] = Allocation(call.address, call.size)
        return None

    @answers(messages.HcclEngineCtxGet)
    def _get(self, call: messages.HcclEngineCtxGet, caller: Caller) -> Answer:
        if (context := self._contexts.get(self._key(call, caller))) is None:
            raise CallFailed(E_NOT_FOUND)
        return [context]

    @answers(messages.HcclEngineCtxCopy)
    def _copy(self, call: messages.HcclEngineCtxCopy, caller: Caller) -> Answer:
        context, end = self._existing(call, caller), call.offset + call.size
        if end > context.size:
            raise refusal(
                f"it writes bytes {call.offset} to {end}, and the context has {context.size}"
            )
        return context.address + call.offset

    @answers(messages.HcclEngineCtxDestroy)
    def _destroy(self, call: messages.HcclEngineCtxDestroy, caller: Caller) -> Answer:
        address = self._existing(call, caller).address
        del self._contexts[self._key(call, caller)]
        return address
