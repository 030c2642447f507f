"""The shapes of addresses, paths, host names and user names. They match too much, on purpose."""

import re
from collections.abc import Iterator

_NAME = r"[A-Za-z](?:[\w.-]{0,62}\w)?"
_DOMAINS = (
    "com|net|org|edu|gov|cn|io|ai|co|de|uk|jp|cloud|local|localdomain|internal|intra|lan|corp|svc|"
    "cluster|example"
)
_MACHINE = "host|node|npu|gpu|worker|master|server|pod|ecs|bms|vm"
_PATH_CHARACTER = r"[\w.@+=%~$/\\-]"

_STAND_IN = r"<(?:ip|host|user|path):\d+>(?:/[\w.-]+)?"
_IP = "|".join(
    [
        r"(?<!\d)\d+(?:\.\d+){3,}",
        r"(?<!\d)\d{1,3}(?:-\d{1,3}){3,}(?![\d:])",  # as in ip-10-0-0-1
        r"(?<!\d)\d{1,3}(?:-\d{1,3}){3}(?=:\d{4})",
        r"(?<!\d)\d{1,3}(?:_\d{1,3}){3,}(?!\d)",
        r"(?<![0-9a-f])(?:[0-9a-f]{2}[:-]){5,}[0-9a-f]{2}(?![0-9a-f])",  # a MAC
        r"(?<=eid\[)[0-9a-f:]{16,}",
    ]
)
_IPV6 = r"(?<![0-9a-z])(?:[0-9a-f]{0,4}:){2,8}(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4})(?![0-9a-z])"
_PATH_STARTS = "|".join(
    [
        r"(?<![\w<])(?:~\w*|\.\.?|-[a-z])?/+(?=[\w.$])",
        r"(?<![a-z])[a-z]:\\|\\\\(?=\w)",  # Windows
        r"(?<![\w.-])(?=[\w.-]{1,99}/+[\w.@+=-]{1,99}/)",  # three parts
        r"(?<![\w.-])(?=[\w.-]{1,99}/[\w]{0,99}[._-]\w)",  # two, and the second is no plain word
    ]
)
_PATH = "|".join(
    [
        r"(?<![a-z])[a-z][a-z0-9+]{1,15}://[^\s\"'<>()\[\]]*[\w/]",
        r"(?<=[\"'])/[^\"'\n<]{1,400}(?=[\"'])",  # in quotes, it may hold spaces
        rf"(?:{_PATH_STARTS}){_PATH_CHARACTER}*\w",
    ]
)
_HOST = rf"(?<![\w-])(?:[\w-]{{1,63}}\.){{1,8}}(?:{_DOMAINS})(?![\w(-]|\.\w)"
_KINDS = {"stand_in": _STAND_IN, "ip": _IP, "ipv6": _IPV6, "path": _PATH, "host": _HOST}
PRIVATE = re.compile("|".join(f"(?P<{kind}>{shape})" for kind, shape in _KINDS.items()), re.I)

# What parts a key from its value: `k=v`, `'k': 'v'`, `k[v]`, `k : v`.
_IS = r"""["']? {0,20}(?:[:=] ?["'\[]{0,2}|\[)"""
_NAMES = rf"({_NAME}(?:(?::\d+)?[\"']?, ?[\"']?(?=[\w.-]*[\d-]){_NAME})*)"
_USER_KEY = r"user(?:[ _-]?name)?|logname|login|owner|account"
_HOST_KEY = r"host(?:[ _-]?name)?s?|(?:node|pod)[ _-]?(?:name|list)|master[_-]?addr(?:ess)?"
_MAYBE_HOST_KEY = r"addr(?:ess)?|nodes?|pod|server|master|peer|endpoint|ip"
_IN_A_USERS_PLACE = re.compile(
    rf"[/\\](?:home|Users)[/\\]+({_NAME})|~({_NAME})/|(?<![\w.-])({_NAME})(?::[^\s@/]{{1,99}})?@(?=\w)"
    rf"|(?:{_USER_KEY}){_IS}({_NAME})|--(?:{_USER_KEY}) ({_NAME})",
    re.I,
)
_IN_A_HOSTS_PLACE = re.compile(
    rf"(?:{_HOST_KEY})(?:=|[\"']: ?|\[)[\"'\[]{{0,2}}{_NAMES}|--(?:{_HOST_KEY}) {_NAMES}"
    rf"|(?:hostname|host  +) ?: ({_NAME})|(?<=\w)@({_NAME})|\b(?:tcp|ssh)://({_NAME})",
    re.I,
)
# Here a plain word is more likely prose, so a name counts only with a digit or a hyphen in it.
_PERHAPS_IN_A_HOSTS_PLACE = re.compile(
    rf"(?:{_HOST_KEY}|{_MAYBE_HOST_KEY}){_IS}{_NAMES}|://({_NAME})(?=:\d)"
    r"|(?<![\w.-])([a-z]\w*(?:-\w+)+|[a-z]+\d+)(?=:\d{4,5}(?!\w))"
    rf"|(?<![a-z0-9])((?:[a-z0-9]+-){{0,4}}(?:{_MACHINE})(?:-[a-z]+){{0,3}}-\d+(?:-[a-z0-9]+)*"
    r"|(?:host|node)\d+)(?![a-z0-9])",
    re.I,
)
_NOT_PRIVATE = {"root", "define", "none", "null", "true", "false", "localhost", "unknown"}
_SIGNATURE = re.compile(r".*-[0-9a-f]{10}")


def _captured(pattern: re.Pattern[str], text: str) -> Iterator[str]:
    for match in pattern.finditer(text):
        for name in re.findall(_NAME, match[match.lastindex or 0]):
            if (
                len(name) > 1
                and name.lower() not in _NOT_PRIVATE
                and not _SIGNATURE.fullmatch(name)
            ):
                yield name


def names_in(text: str) -> Iterator[tuple[str, str]]:
    """Each name that stands where a user's or a host's would, with its kind."""
    text = re.sub(_STAND_IN, " ", text)
    yield from ((name, "user") for name in _captured(_IN_A_USERS_PLACE, text))
    yield from ((name, "host") for name in _captured(_IN_A_HOSTS_PLACE, text))
    for name in _captured(_PERHAPS_IN_A_HOSTS_PLACE, text):
        if re.search(r"[\d-]", name):
            yield name, "host"
