"""One process's lines of an incident: those that count, and those that are set aside."""

from collections.abc import Collection
from dataclasses import dataclass, field

from ccutool.diagnosis.identify.process import Process
from ccutool.logs.events import FAILURES, Event, Fate, Kind


@dataclass(eq=False)
class ProcessLog:
    """One process's events. Each event in `set_aside` has the reason as its `fate`."""

    process: Process
    events: list[Event]
    set_aside: list[Event] = field(default_factory=list)

    def of(self, *kinds: Kind) -> list[Event]:
        return [event for event in self.events if event.known.kind in kinds]

    def values(self, key: str) -> list[str]:
        found = (event.values[key] for event in self.events if key in event.values)
        return list(dict.fromkeys(found))

    def value(self, key: str) -> str | None:
        return next((event.values[key] for event in self.events if key in event.values), None)

    @property
    def codes(self) -> str:
        """The first few error codes that it reported."""
        codes = dict.fromkeys(event.values["code"] for event in self.of(Kind.CODE))
        return ", ".join(list(codes)[:3])

    @property
    def ccu_position(self) -> Event | None:
        """The line that says at which instruction its CCU stopped."""
        events = (*self.of(Kind.CCU_STATUS), *self.of(Kind.CCU_MESSAGE))
        return next((event for event in events if "instruction" in event.values), None)

    def drop(self, events: Collection[Event], rule: Fate | None, keep_codes: bool) -> None:
        """Set these events aside, with the codes on their lines. `rule` replaces their fate."""
        dropped = set(map(id, events))
        lines = set() if keep_codes else {event.place for event in events}
        self.set_aside += [e._replace(fate=rule or e.fate) for e in events if e.kind in FAILURES]
        self.events = [
            event
            for event in self.events
            if id(event) not in dropped and not (event.kind == Kind.CODE and event.place in lines)
        ]
