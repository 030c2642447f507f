"""Answers the calls on descriptors, instances and tokens."""

from dataclasses import dataclass, field

from ccutool.core.codes import Code
from ccutool.source.ccu import messages
from ccutool.source.ccu.pools import DIES, WHOLE_DIE, InstanceHandle, Resource, Sizes
from ccutool.source.host.calls import E_UNAVAIL, Answer, Caller, CallFailed, answers, refusal
from ccutool.source.host.communicators import CommHandle, Communicators
from ccutool.source.host.complaints import Misuse
from ccutool.source.host.handles import HandleObject
from ccutool.source.host.world import HostWorld


def _no_resources() -> dict[Resource, int]:
    return dict.fromkeys(Resource, 0)


@dataclass(eq=False)
class DescriptorHandle(HandleObject):
    """How much of each resource is wanted on one die."""

    noun = "a descriptor"

    die: int
    counts: dict[Resource, int] = field(default_factory=_no_resources)


def require_die(die: int) -> None:
    if die not in DIES:
        raise refusal(f"there is no die {die}: a device has dies 0 and 1")


def _resource(number: int) -> Resource:
    if number not in list(Resource):
        raise refusal("its type of resource is none of HcommCcuResType's")
    return Resource(number)


class Instances:
    """Every device's descriptors and instances."""

    def __init__(
        self, world: HostWorld, communicators: Communicators, default_sizes: Sizes
    ) -> None:
        self._world, self._handles, self._communicators = world, world.handles, communicators
        self._default_sizes = default_sizes
        self._defaults: dict[CommHandle, InstanceHandle] = {}
        self._assigned: dict[CommHandle, InstanceHandle] = {}

    def _descriptor(self, handle: int, caller: Caller) -> DescriptorHandle:
        return self._handles.get(DescriptorHandle, handle, caller)

    def _create(self, sizes: tuple[Sizes, Sizes], caller: Caller) -> int:
        instance = InstanceHandle(caller.device, sizes, is_default=False, is_owned=False)
        return self._handles.add(instance).handle

    @answers(messages.HcommCcuInsResDescCreate)
    def _create_descriptor(self, call: messages.HcommCcuInsResDescCreate, caller: Caller) -> Answer:
        require_die(call.die)
        return self._handles.add(DescriptorHandle(caller.device, call.die)).handle

    @answers(messages.HcommCcuInsResDescDestroy)
    def _destroy_descriptor(
        self, call: messages.HcommCcuInsResDescDestroy, caller: Caller
    ) -> Answer:
        self._descriptor(call.descriptor, caller).end(caller.step())
        return None

    @answers(messages.HcommCcuInsResDescSetNum)
    def _set_count(self, call: messages.HcommCcuInsResDescSetNum, caller: Caller) -> Answer:
        self._descriptor(call.descriptor, caller).counts[_resource(call.resource)] = call.count
        return None

    @answers(messages.HcommCcuInsResDescQueryNum)
    def _count(self, call: messages.HcommCcuInsResDescQueryNum, caller: Caller) -> Answer:
        return self._descriptor(call.descriptor, caller).counts[_resource(call.resource)]

    @answers(messages.HcommCcuInsResDescQueryDieId)
    def _die(self, call: messages.HcommCcuInsResDescQueryDieId, caller: Caller) -> Answer:
        return self._descriptor(call.descriptor, caller).die

    @answers(messages.HcommCcuQueryRemainResDesc)
    def _remaining(self, call: messages.HcommCcuQueryRemainResDesc, caller: Caller) -> Answer:
        # Instances do not compete, so all of a die remains.
        self._descriptor(call.descriptor, caller).counts.update(WHOLE_DIE)
        return None

    @answers(messages.HcommCcuInsQueryResDesc)
    def _describe(self, call: messages.HcommCcuInsQueryResDesc, caller: Caller) -> Answer:
        instance = self._handles.get(InstanceHandle, call.instance, caller)
        descriptor = self._descriptor(call.descriptor, caller)
        descriptor.counts.update(instance.sizes[descriptor.die])
        return None

    @answers(messages.HcommCcuInsCreate)
    def _create_instance(self, call: messages.HcommCcuInsCreate, caller: Caller) -> Answer:
        descriptors = [self._descriptor(handle, caller) for handle in call.descriptors]
        if not descriptors or len({each.die for each in descriptors}) < len(descriptors):
            raise refusal("it needs one descriptor, or one for each die")
        sizes = (_no_resources(), _no_resources())
        for each in descriptors:
            sizes[each.die].update(each.counts)
            for resource, count in each.counts.items():
                if count > WHOLE_DIE[resource]:
                    text = (
                        f"it asks for {count} {resource.plural}, and a die has "
                        f"{WHOLE_DIE[resource]}"
                    )
                    raise Misuse(Code.TOO_MANY_RESOURCES, text)
        missions = max(each.counts[Resource.CCU_THREAD] for each in descriptors)
        for of_die in sizes:
            of_die[Resource.CCU_THREAD] = missions
        return self._create(sizes, caller)

    @answers(messages.HcommCcuInsCreateDefault)
    def _create_whole(self, call: messages.HcommCcuInsCreateDefault, caller: Caller) -> Answer:
        return self._create((WHOLE_DIE, WHOLE_DIE), caller)

    @answers(messages.HcommCcuInsDestroy)
    def _destroy_instance(self, call: messages.HcommCcuInsDestroy, caller: Caller) -> Answer:
        instance = self._handles.get(InstanceHandle, call.instance, caller)
        if instance.is_owned:
            raise refusal("the instance belongs to a communicator, and is destroyed with that")
        instance.end(caller.step())
        return None

    @answers(messages.HcclCommQueryCcuIns)
    def _default(self, call: messages.HcclCommQueryCcuIns, caller: Caller) -> Answer:
        comm = self._communicators.get(call, caller)
        if comm not in self._defaults:
            sizes = (self._default_sizes, self._default_sizes)
            instance = InstanceHandle(comm.device, sizes, is_default=True, is_owned=True)
            self._defaults[comm] = self._handles.add(instance, comm)
        return self._defaults[comm].handle

    @answers(messages.HcclCommAssignCcuIns)
    def _assign(self, call: messages.HcclCommAssignCcuIns, caller: Caller) -> Answer:
        comm = self._communicators.get(call, caller)
        instance = self._handles.get(InstanceHandle, call.instance, caller)
        instance.require_on(comm.device)
        if comm in self._assigned:
            raise refusal("the communicator has already been assigned an instance")
        if instance.is_owned:
            raise refusal("the instance already belongs to a communicator")
        self._assigned[comm], instance.is_owned = instance, True
        comm.parts.append(instance)
        return None

    @answers(messages.HcclCommQueryAssignedCcuIns)
    def _query_assigned(self, call: messages.HcclCommQueryAssignedCcuIns, caller: Caller) -> Answer:
        if (instance := self._assigned.get(self._communicators.get(call, caller))) is None:
            raise CallFailed(E_UNAVAIL)
        return instance.handle

    @answers(messages.HcommCcuGetMemToken)
    def _token(self, call: messages.HcommCcuGetMemToken, caller: Caller) -> Answer:
        device = caller.device
        if not call.size:
            raise refusal("its range is empty")
        try:
            self._world.memory.holder(device, call.address, call.size)
        except Misuse as misuse:
            raise refusal(misuse.text) from None
        return self._world.machine.tokens[device]
