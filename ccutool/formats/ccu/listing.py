"""A whole kernel as text that a person can read, edit and assemble again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ccutool.core import limits
from ccutool.core.cleaning import clean
from ccutool.core.errors import CcuToolError, located
from ccutool.core.findings import Place
from ccutool.core.spelling import choose
from ccutool.core.values import integer
from ccutool.files.text import is_prompt
from ccutool.formats.ccu.flow import Flow
from ccutool.formats.ccu.kernel import CcuKernel, consecutive
from ccutool.formats.ccu.readable import loop_word_text, parse_instruction, readable_text

_REMARK = re.compile(r"(?:#|;|//).*|^\s*\[ *\d+\]|^\s*ccu total instruction number.*", re.I)
_STATED_ID = re.compile(r"(?:\[instrdata\] ?\[ *(\d{1,9})\]|(\d{1,9}) ?:)\s*", re.I | re.A)
_LABEL = re.compile(r"([a-z_]\w{0,63}) ?:\s*", re.I | re.A)
_DIRECTIVE = re.compile(r"\.(\w+)\s*(.*)")
_LIKELY_LINE = re.compile(
    r"^[^\S\n]*(?:(?:\[ *\d+\]|\[instrdata\] ?\[ *\d+\]|\w+:)\s*)?"
    r"(?:[xg]\d+ ?= ?\w|\.(?:start|entry) \w|"
    r"(?:wait|set|clear) cke"
    r"|(?:copy|send|notify) .*<-|load (?:sqearg|immediate|gsa|xn)\[|raw [0-9a-f]{64}|"
    r"loop(?:group)? from|when conditionxn"
    r"|(?:add|max|min) ms|jump x\d|(?:loop|group) \S+ with x)",
    re.I | re.M,
)
_SCENARIO_KIND = re.compile(
    r"""(?:^|[{,])[^\S\n]*"?kind"?\s*[=:]\s*["'](?:ccu|hccl|cores|threads|memory)["']""",
    re.I | re.M,
)
_TARGET_FIELDS = ("startInstrId", "endInstrId", "startLoopInstrId")


def looks_like_scenario(head: str) -> bool:
    return bool(_SCENARIO_KIND.search(head))


def looks_like_listing(head: str) -> bool:
    content = [line for line in head.splitlines() if _REMARK.sub("", line).strip()]
    return 3 * len(_LIKELY_LINE.findall(head)) >= max(len(content), 1)


class Disassembly:
    """Each instruction's text, with labels for the ids that others name."""

    def __init__(self, kernel: CcuKernel) -> None:
        self._kernel, flow = kernel, Flow(kernel)
        self._labelled: set[int] = set()
        names: dict[int, dict[str, str]] = defaultdict(dict)
        for at, kind in flow.loop_words():
            if text := loop_word_text(kind, kernel.code[at].fields["immediate"]):
                names[at]["immediate"] = text
        for at, each in kernel.code.items():
            for name in ("immediate",) if at in flow.target_loads else _TARGET_FIELDS:
                if kernel.start <= (target := each.fields.get(name, -1)) <= kernel.end:
                    names[at][name] = f"L{target}"
                    self._labelled.add(target)
        self.texts = {at: readable_text(each, names.get(at)) for at, each in kernel.code.items()}
        self._remarks = {
            at: f"  # to L{target}"
            for at, target in flow.targets.items()
            if target in self._labelled
        }

    def line(self, at: int) -> str:
        """Return an instruction's line. Its bracketed id is a comment, so lines can be added."""
        label = f"L{at}:" if at in self._labelled else ""
        return f"[{at:>5}] {label:<7} {self.texts[at]}{self._remarks.get(at, '')}"

    def lines(self) -> Iterator[str]:
        kernel = self._kernel
        yield f".start {kernel.start}"
        for at in range(kernel.start, kernel.end + 1):
            if at == kernel.entry != kernel.start:
                yield ".entry"
            if at in kernel.code:
                yield self.line(at)
                continue
            if at in self._labelled:
                yield f"L{at}:"
            if at < kernel.end:
                yield f"[{at:>5}] {'':<7} .missing"


@dataclass
class _Draft:
    """One kernel's lines, before its labels are resolved."""

    start: int
    ids_stated: bool
    next_id: int
    entry: int | None = None
    labels: dict[str, int] = field(default_factory=dict)
    lines: dict[int, tuple[str, Place]] = field(default_factory=dict)

    def finished(self) -> CcuKernel:
        code = {}
        for at, (text, place) in self.lines.items():
            with located(f"line {place.line}"):
                code[at] = parse_instruction(text, self.labels)
        places = {at: place for at, (_, place) in self.lines.items()}
        if (
            not (self.ids_stated or self.labels)
            and self.entry is None
            and len(code) == self.next_id
        ):
            return consecutive(list(code.values()), list(places.values()), 0, False)
        return CcuKernel(code, places, self.start, self.next_id, self.entry)


class _Assembler:
    def __init__(self, start: int | None) -> None:
        self.drafts = [_Draft(start or 0, start is not None, start or 0)]

    def _begin(self, start: int) -> None:
        if self.drafts[-1].lines:
            self.drafts.append(_Draft(start, True, start))
        draft = self.drafts[-1]
        draft.labels = dict.fromkeys(draft.labels, start)
        draft.start, draft.next_id, draft.ids_stated = start, start, True

    def _directive(self, name: str, value: str) -> None:
        name = choose(name, "directive", ("start", "entry", "missing"))
        if name == "start":
            self._begin(integer(value, ".start", 0, 0xFFFF))
        elif value:
            raise CcuToolError(f".{name} takes no value: it stands where it applies")
        elif name == "entry":
            self.drafts[-1].entry = self.drafts[-1].next_id
        else:
            self.drafts[-1].next_id += 1

    def add(self, text: str, place: Place) -> None:
        if stated := _STATED_ID.match(text):
            at, text = integer(stated[1] or stated[2], "an id", 0, 0xFFFF), text[stated.end() :]
            if not self.drafts[-1].lines or at < self.drafts[-1].next_id:
                self._begin(at)
            self.drafts[-1].next_id = at
        draft = self.drafts[-1]
        while label := _LABEL.match(text):
            if label[1].lower() in draft.labels:
                raise CcuToolError(f"the label {label[1]} is given twice")
            draft.labels[label[1].lower()], text = draft.next_id, text[label.end() :]
        if directive := _DIRECTIVE.fullmatch(text):
            self._directive(*directive.groups())
        elif text:
            if len(draft.lines) >= limits.KERNEL_INSTRUCTIONS:
                raise CcuToolError(
                    f"more than the limit of {limits.KERNEL_INSTRUCTIONS:,} instructions"
                )
            draft.lines[draft.next_id] = text, place
            draft.next_id += 1


def assemble_listing(
    lines: Iterable[str], file: str | None = None, start: int | None = None
) -> list[CcuKernel]:
    """The kernels of a listing. `start` is the first id, unless the listing states it."""
    assembler = _Assembler(start)
    for number, line in enumerate(lines, 1):
        if not is_prompt(line):
            with located(f"line {number}"):
                assembler.add(_REMARK.sub("", clean(line)).strip(), Place(file, None, number))
    return [draft.finished() for draft in assembler.drafts if draft.lines]
