"""The lines of a Python traceback, and what its exception line says."""

import re
from itertools import pairwise

from ccutool.formats.frozen.stacks import Frame, traceback_frame
from ccutool.logs.folding import shape_of
from ccutool.logs.line import LogLine
from ccutool.rules.stacks import own_frames

HEADER = "Traceback (most recent call last)"  # CANN's own, within a message, is "TraceBack"
FRAME = re.compile(r'[\s|>]*File "[^"]*"|\s*[│╰]')  # the second is rich's box
LINK = re.compile(
    r"[\s|]*(?:During handling of the above|The above exception was|-- Process \d+ terminated)"
)
SWALLOWED = re.compile(r"\s*(?:Exception ignored |--- Logging error ---|Error in atexit)")
THREAD = re.compile(r"\s*Exception in (?:thread|callback) |\s*Task exception was never retrieved")
INTRO = re.compile(rf"{SWALLOWED.pattern}|{THREAD.pattern}|\s*Error executing job with")
CRASH = re.compile(r"\s*Fatal Python error: ")

# pytest puts `E` before the line, and an exception group `|`.
_EXCEPTION = re.compile(
    r"(?:\s{0,3}|\s*E {3,}|[\s|]*\| )(?P<name>[A-Za-z_][\w.<>]{0,160})(?:\(\w+\))?"
    r"(?::(?: |$)(?P<text>.*)|\s*$)",
    re.A,
)
_EXCEPTION_NAME = re.compile(r"(?:Error|Exception|Interrupt)$")
_CLASS_NAME = re.compile(r"(?:^|\.)_?[A-Z]\w*[a-z]\w*$|\.(?:\w*error|timeout)$", re.A)
_SECTION = re.compile(r"\s*- (?:Framework|Kernel) [Ee]rror [Mm]essage:")
_DOUBLED_NAME = re.compile(r"(\w+?(?:Error|Exception))\1+", re.A)
# The first frame of a process: its script, a module that is run, or a spawned child.
_ENTRY = re.compile(
    r"runpy|multiprocessing/(?:process|spawn)\.py|__main__\.py"
    r"|^(?!.*(?:site|dist)-packages).* in <module>"
)
_SHORT_TEXT_LENGTH = 24  # an exception's text that is shorter says too little without its place
_DETAIL_LINES = 4


def exception_in(body: str, after_frames: bool) -> bool:
    """True if the line is an exception. Straight after a frame, any class name counts."""
    match = _EXCEPTION.match(body)
    names = (_EXCEPTION_NAME, _CLASS_NAME) if after_frames else (_EXCEPTION_NAME,)
    if match is None or match["name"] in ("Error", "error"):
        return False
    return any(pattern.search(match["name"]) for pattern in names)


def is_entry(frame: str) -> bool:
    """True if this frame is a process's entry point, so that nothing caught the exception."""
    return _ENTRY.search(frame) is not None


def stack_of(frames: list[str]) -> tuple[Frame, ...]:
    """Return the frames on these lines of a traceback, the innermost first."""
    return tuple(filter(None, map(traceback_frame, reversed(frames))))


def read_exception(line: LogLine, stack: tuple[Frame, ...]) -> bool:
    """Fill in `line.exception` with its name and frame. Return True if the line was garbled.

    Workers that fail together write `ValueErrorValueError: : badbad`, which is mended here.
    """
    match = _EXCEPTION.match(line.body)
    name, text = (match["name"], match["text"] or "") if match else ("", "")
    line.exception = dict(line.exception or {})
    if doubled := _DOUBLED_NAME.fullmatch(name):
        text = text.lstrip(": ")
        name, text = doubled[1], text[: (text + text).find(text, 1)]
        line.body = f"{name}: {text}" if text else name
    elif match:
        line.body = line.body[match.start("name") :]
    if stack:
        key = "frame" if len(text) < _SHORT_TEXT_LENGTH else "raised_in"
        line.exception[key] = str(own_frames(stack)[0])
    line.exception |= {"name": name} if text else {"name": name, "bare": "yes"}
    return doubled is not None


def framework_reason(lines: list[LogLine]) -> LogLine | None:
    """Return the first line of text under MindSpore's heading, which its exception points to."""
    texts = [line for line in lines if line.body.strip("- ")]
    return next((text for head, text in pairwise(texts) if _SECTION.match(head.body)), None)


def add_details(lines: list[LogLine], exceptions: list[LogLine]) -> None:
    """Set `detail` from the next lines, on an error record or an exception ending in a colon."""
    for at, line in enumerate(lines):
        is_record = at == 0 and not exceptions and line.level == "error"
        if is_record or (line.exception is not None and line.body.rstrip().endswith(":")):
            following = lines[at + 1 : at + 1 + _DETAIL_LINES]
            own = shape_of(line.body)
            others = (each for each in following if shape_of(each.body) != own)
            texts = [each.body.strip() for each in others if each.exception is None]
            line.detail = " ".join(
                text for text in texts if not LINK.match(text) and "(PID:" not in text
            )
