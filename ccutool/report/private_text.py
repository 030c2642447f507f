"""The shapes of addresses, paths, host names and user names, and of what only looks like them."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

# Chinese text has no spaces, so only these characters continue a Latin word.
_LATIN = "A-Za-z0-9_"
_CHINESE = "\u3400-\u9fff"
_NAME = rf"[A-Za-z0-9](?:[{_LATIN}.-]{{0,62}}[{_LATIN}])?"
_USER = rf"{_NAME}|[{_CHINESE}]{{2,16}}"
# Endings that are also files' or attributes', such as .py, .cc, .so, .sh, .to and .id, are absent.
_DOMAINS = (
    "com|net|org|edu|gov|mil|biz|tech|dev|xyz|top|site|online|cloud|ltd|wang|vip|io|ai|co|me|tv|"
    "cn|hk|tw|mo|jp|kr|sg|my|th|vn|ph|pk|ae|sa|il|tr|ru|ua|by|kz|eu|de|uk|fr|es|it|nl|be|ch|se|fi|"
    "dk|cz|hu|ro|gr|ie|us|ca|mx|br|ar|au|nz|za|eg|"
    "local|localdomain|internal|intra|intranet|private|lan|lab|corp|svc|cluster|example"
)
_MACHINE = "host|node|npu|gpu|worker|master|server|pod|ecs|bms|vm"
_PATH_CHARACTER = rf"(?:[^\W{_CHINESE}]|[.@+=%~$/\\-])"
# Chinese continues a path as the start of a name, or before a further part. Otherwise it is prose.
_CHINESE_IN_A_PATH = (
    rf"(?<=[/\\_-])[{_CHINESE}]+|[{_CHINESE}]+(?=[{_LATIN}-]{{0,99}}(?:[/\\]|\.[a-z]))"
)

STAND_IN = r"<(?:ip|host|user|path|hidden):\d+>"
_DTYPE = r"(?:dt_)?(?:(?:b?f|b?float|fp|mxfp|u?int|hif|hifloat)\d\w{0,9}|half|float|double|bool)"
_MODULE = r"[a-z_][\w.]{0,200}"
_SYSTEM_PATHS = (
    r"/dev/(?:shm|davinci\w*|devmm_svm|hisi_hdc)|/proc/sys(?:/\w+)+|/etc/(?:hccn\.conf|ascend_install\.info)"
    r"|/v1/(?:chat/completions|completions|models|embeddings)"
)
_PUBLIC_SITES = r"pytorch\.org|hiascend\.com|mindspore\.cn|vllm\.ai|ray\.io"
_PUBLIC = "|".join(
    [
        rf"<(?:path|ip|host):\d+>/[\w.-]+|{STAND_IN}",
        r"(?:cann|toolkit|nnal|torch[_-]npu)[ :=_-]{1,3}v?\d(?:\.\d+){3,}",
        r"(?:version[\"']? ?(?:is )?[:=\[]? ?[\"']?|==)v?\d(?:\.\d+){3,}",
        r"(?:driver|firmware|hdk)[ :=]{1,3}v?(?:\d|2\d)\.\d\.\d(?:\.\d+)+",
        r"(?<![\d.])(?:127\.0\.0\.1|0\.0\.0\.0)(?!\.?\d)",
        r"(?<![\w./-])20\d\d/\d\d/\d\d(?![\w/]|\.\w)",
        rf"(?<![\w./~-])(?:{_SYSTEM_PATHS})(?![\w/-]|\.\w)",
        rf"https://(?:www\.|docs\.)?(?:{_PUBLIC_SITES})/[{_LATIN}./#-]*(?![{_LATIN}./#?=%-])",
        r"(?<![\w.-])self(?:\.[a-z_]+)+(?![\w/-]|\.\w)",
        rf"(?:module named |module )[\"']{_MODULE}[\"']|from {_MODULE} import |import {_MODULE}$",
        rf"(?<![\w.-])(?:args|scipy|torch|torchvision|tensorflow)\.(?:{_DOMAINS})(?![\w.-])",
        rf"(?<![\w./-])(?:{_DTYPE})(?:/(?:{_DTYPE}))+(?![\w/]|\.\w)",
    ]
)
_VENDORS_PATH = (
    rf"(?<![{_LATIN}./~-])(?![\w./+-]{{0,400}}/\.\./)/usr/local/Ascend(?![\w-])"
    rf"(?:/+[{_LATIN}.+-]*[{_LATIN}])*"
)
# In the vendor's folders, four numbers that start with a single digit are a version.
ADDRESS_IN_A_VENDORS_PATH = re.compile(r"(?<![\d.])\d{2,3}(?:[._-]\d{1,3}){3}(?!\d)")
_IP = "|".join(
    [
        r"(?<!\d)\d+(?:\.\d+){3,}",
        r"(?<!\d)\d{1,3}(?:-\d{1,3}){3,}(?![\d:])",  # as in ip-10-0-0-1
        r"(?<!\d)\d{1,3}(?:-\d{1,3}){3}(?=:\d{4})",
        r"(?<!\d)\d{1,3}(?:_\d{1,3}){3,}(?!\d)",
        r"(?<![0-9a-f])(?:[0-9a-f]{2}[:-]){5,}[0-9a-f]{2}(?![0-9a-f])",  # a MAC
        r"(?<=eid\[)[0-9a-f:]{16,}",
        r"(?<=ip\[)0x[0-9a-f]{7,8}(?=\])",
    ]
)
_IPV6 = r"(?<![0-9a-z])(?:[0-9a-f]{0,4}:){2,8}(?:\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4})(?![0-9a-z])"
_LATIN_START = rf"(?<![{_LATIN}.-])(?![{_CHINESE}])"
_PATH_STARTS = "|".join(
    [
        r"(?<![\w<])(?:~\w*|\.\.?|-[a-z])?/+(?=[\w.$])",
        rf"(?<=[{_CHINESE}])[~.]{{0,2}}/+(?=[{_LATIN}.$])",
        r"(?<![a-z])[a-z]:\\|\\\\(?=\w)",  # Windows
        rf"{_LATIN_START}(?=[\w.-]{{1,99}}/+[\w.@+=-]{{1,99}}/)",  # three parts
        rf"{_LATIN_START}(?=[\w.-]{{1,99}}/[\w]{{0,99}}[._-]\w)",  # two, the second no plain word
        r"(?<![\w.%~+-])(?=[\w.%~+-]{0,200}%(?:25)?(?:2f|5c))",  # URL-encoded
    ]
)
_PATH = "|".join(
    [
        r"(?<![a-z])[a-z][a-z0-9+]{1,15}://[^\s\"'<>()\[\]]*[\w/]",
        r"(?<=[\"'])/[^\"'\n<]{1,400}(?=[\"'])",  # in quotes, it may hold spaces
        rf"(?:{_PATH_STARTS})(?:{_PATH_CHARACTER}|(?:{_CHINESE_IN_A_PATH})(?![{_CHINESE}]))+(?<=\w)",
    ]
)
_HOST = (
    rf"(?<![{_LATIN}-])(?:[{_LATIN}-]{{1,63}}\.){{1,8}}(?:{_DOMAINS})(?![{_LATIN}(-]|\.[{_LATIN}])"
)
_CREDENTIAL = (
    r"(?:pass(?:word|wd)|secret|(?:api|access|auth|hf)[_-]?(?:key|token))\w{0,20}"
    r"[\"']?(?:=|: ?)[\"']?[^\s\"',;)]{4,}"
    r"|bearer [\w.~+/=-]{12,}|(?<![a-z0-9])(?:hf_|sk-|ghp_)[\w-]{20,}"
)
_KINDS = {
    "public": _PUBLIC,
    "vendors_path": _VENDORS_PATH,
    "ip": _IP,
    "ipv6": _IPV6,
    "path": _PATH,
    "host": _HOST,
    "hidden": _CREDENTIAL,
}
PRIVATE = re.compile("|".join(f"(?P<{kind}>{shape})" for kind, shape in _KINDS.items()), re.I)

# What parts a key from its value: `k=v`, `'k': 'v'`, `k[v]`, `k : v`.
_IS = r"""["']? {0,20}(?:[:=\uff1a] ?["'\[]{0,2}|\[)"""
_NAMES = rf"({_NAME}(?:(?::\d+)?[\"']?, ?[\"']?(?=[\w.-]*[\d-]){_NAME})*)"
_USER_KEY = r"user(?:[ _-]?(?:name|id))?|logname|login|owner|account|用户名?|账号|工号"
_HOST_KEY = r"host(?:[ _-]?name)?s?|(?:node|pod)[ _-]?(?:name|list)|master[_-]?addr(?:ess)?"
_MAYBE_HOST_KEY = r"addr(?:ess)?|nodes?|pod|server|master|peer|endpoint|ip"
_IN_A_USERS_PLACE = re.compile(
    rf"[/\\](?:home|Users)[/\\]+({_USER})|~({_USER})/"
    rf"|(?<![{_LATIN}.-])({_NAME})(?::[^\s@/]{{1,99}})?@(?=\w)"
    rf"|(?:{_USER_KEY}){_IS}({_USER})|--(?:{_USER_KEY}) ({_USER})"
    rf"|uid=\d+\(({_NAME})\)|用户 ?({_NAME})",
    re.I,
)
_IN_A_HOSTS_PLACE = re.compile(
    rf"(?:{_HOST_KEY})(?:=|[\"']: ?|\[)[\"'\[]{{0,2}}{_NAMES}|--(?:{_HOST_KEY}) {_NAMES}"
    rf"|(?:hostname|host  +) ?: ({_NAME})|主机名?{_IS}({_NAME})|(?<=\w)@({_NAME})"
    rf"|\b(?:tcp|ssh)://({_NAME})|resolve host(?:name)?:? ({_NAME})"
    rf"|\[({_NAME})\]:\d{{4,5}}(?!\d)"  # PyTorch's [host]:port, and its (host, port)
    rf"|\([\"']?({_NAME})[\"']?, ?\d{{5}}\)|(?:to|on|at) \([\"']?({_NAME})[\"']?, ?\d{{2,4}}\)",
    re.I,
)
# Here a plain word is more likely prose, so a name counts only with a digit or a hyphen in it.
_PERHAPS_IN_A_HOSTS_PLACE = re.compile(
    rf"(?:{_HOST_KEY}|{_MAYBE_HOST_KEY}){_IS}{_NAMES}|://({_NAME})(?=:\d)"
    rf"|(?<![{_LATIN}.-])((?!\d+-)[{_LATIN}]+(?:-[{_LATIN}]+)+|[a-z]+\d+)(?=:\d{{4,5}}(?![{_LATIN}]))"
    rf"|\([\"']?({_NAME})[\"']?, ?\d{{4}}\)|(?:hostname |节点 ?|主机 ?)({_NAME})"
    rf"|(?<![{_LATIN}./-])({_NAME}):/(?!/)"  # as NFS and scp have it
    rf"|(?<![a-z0-9])((?:[a-z0-9]+-){{0,4}}(?:{_MACHINE})(?:-[a-z]+){{0,3}}-\d+(?:-[a-z0-9]+)*"
    r"|(?:host|node)\d+)(?![a-z0-9])",
    re.I,
)
# After `owner: ` or `user: ` there may be a sentence, whose first word is no name.
_NO_NAME = re.compile(
    "root|define|none|null|true|false|localhost|unknown|default|"
    "the|an|this|that|these|it|its|is|was|are|has|not|no|of|to|in|on|for|and|or|if|you|your|all|any|"
    "cannot|can|could|must|please|failed|invalid|error|another|other|rank|process|thread|device|"
    r"name|node|host|user|cpu|[\d.]+m?s|"
    r"0x[0-9a-f]+|.*-[0-9a-f]{10}|.",  # the last but one is a signature
    re.I,
)
_FEWEST_DIGITS_OF_A_USER = 5  # an employee's number, and not a uid such as 1000
_NUMBERS = re.compile(r"[\d._-]+")


def _is_a_name(name: str, kind: str) -> bool:
    if _NUMBERS.fullmatch(name):
        return kind == "user" and name.isdigit() and len(name) >= _FEWEST_DIGITS_OF_A_USER
    return not _NO_NAME.fullmatch(name)


def names_among(text: str, kind: str) -> Iterator[tuple[str, str]]:
    """Yield each name in a list of hosts or users, with that kind."""
    yield from ((name, kind) for name in re.findall(_USER, text) if _is_a_name(name, kind))


def _captured(pattern: re.Pattern[str], text: str, kind: str) -> Iterator[tuple[str, str]]:
    for match in pattern.finditer(text):
        yield from names_among(match[match.lastindex or 0], kind)


def names_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield each name that stands where a user's or a host's would, with its kind."""
    text = re.sub(STAND_IN, "?", unquote(text))
    yield from _captured(_IN_A_USERS_PLACE, text, "user")
    yield from _captured(_IN_A_HOSTS_PLACE, text, "host")
    for name, kind in _captured(_PERHAPS_IN_A_HOSTS_PLACE, text, "host"):
        is_an_operator = re.fullmatch(r"(?:[A-Z][a-z]+)+_\d+", name)  # a graph's node: MatMul_12
        if re.search(r"[\d-]", name) and not is_an_operator:
            yield name, kind
