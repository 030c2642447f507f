"""Message templates with `{name}` placeholders, as used in the tables of lines and findings."""

import re
from collections.abc import Callable, Mapping, Sized

_OPTIONAL = re.compile(r"<<(.*?)>>")
_PLACE = re.compile(r"\{(\w+)(?:\|([^|{}]*)\|([^|{}]*))?\}")


def places_in(template: str) -> set[str]:
    """The names of the values that a template uses."""
    return {match[1] for match in _PLACE.finditer(template)}


def filled(template: str, values: Mapping[str, object], text: Callable[[object], str] = str) -> str:
    """Return a template with its values filled in. Values are never read as template syntax.

    A part in << >> is left out if it lacks a value. `{name|one|many}` goes by a list's length.

    >>> filled("port {port}<< of {ip}>> {users|is|are} busy", {"port": 1, "users": [2]})
    'port 1 is busy'
    """
    given = {key for key, value in values.items() if value not in (None, "", [], ())}

    def optional(part: re.Match[str]) -> str:
        return part[1] if places_in(part[1]) <= given else ""

    def value_of(place: re.Match[str]) -> str:
        value = values[place[1]] if place[1] in given else "?"
        if place[2] is None:
            return text(value)
        return place[3] if isinstance(value, Sized) and len(value) > 1 else place[2]

    return _PLACE.sub(value_of, _OPTIONAL.sub(optional, template))
