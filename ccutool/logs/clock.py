"""Log times as seconds. They have no time zone: each is as its host's clock showed it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from ccutool.core.errors import CcuToolError
from ccutool.core.thresholds import DAY, HOUR, MINUTE
from ccutool.core.wording import quote

STAMP = r"\d{4}-\d\d-\d\d-\d\d:\d\d:\d\d(?:\.\d{3}\.\d{3})?"

_EPOCH = datetime(1970, 1, 1)
# A stamp in whole seconds may be of any moment in its second, so it sorts last there.
_END_OF_SECOND = 0.999999
_TYPED = re.compile(
    r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[-_ t]+(\d\d?):(\d\d)(?::(\d\d)(?:[.\d]*))?)?"
)


@lru_cache(maxsize=4096)
def _whole_seconds(text: str, form: str = "") -> float | None:
    try:
        moment = datetime.strptime(text, form) if form else datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment - _EPOCH).total_seconds()


def stamp_seconds(stamp: str) -> float | None:
    """Convert a log time stamp to seconds, or return None if it is damaged.

    >>> stamp_seconds("1970-01-01-00:01:00.250.000")
    60.25
    """
    whole = _whole_seconds(stamp[:19])
    if whole is None:
        return None
    fraction = stamp[20:23] + stamp[24:27]
    return whole + (int(fraction) / 1e6 if fraction.isdecimal() else _END_OF_SECOND)


def name_seconds(digits: str) -> float | None:
    """Convert the YYYYMMDDhhmmssmmm of a file's name to whole seconds."""
    date, time = digits[:8], digits[8:14]
    return _whole_seconds(f"{date[:4]}-{date[4:6]}-{date[6:]} {time[:2]}:{time[2:4]}:{time[4:]}")


def ctime_seconds(text: str) -> float | None:
    """Convert a time such as `Thu Jun 11 22:15:41 2026` to seconds."""
    return _whole_seconds(text, "%a %b %d %H:%M:%S %Y")


def typed_seconds(value: object, name: str, end: bool = False) -> float:
    """Convert a user's time to seconds. With `end`, take the end of that day, minute or second."""
    match = _TYPED.fullmatch(str(value).strip().lower())
    if match:
        parts = [int(part) for part in match.groups() if part]
        length = {3: DAY, 5: MINUTE, 6: 1}[len(parts)]
        with suppress(ValueError):
            start = (datetime(*parts) - _EPOCH).total_seconds()  # type: ignore[arg-type]
            return start + (length - 1e-7 if end else 0)
    raise CcuToolError(
        f"{name} takes a time as the logs print it, with no zone, such as 2026-03-14 or "
        f"'2026-03-14 09:30', not {quote(str(value))}"
    )


def _moment(seconds: float) -> datetime:
    latest = (datetime.max - _EPOCH).total_seconds() - 1
    return _EPOCH + timedelta(seconds=min(max(seconds, 0), latest))


def time_text(seconds: float, dated: bool = True) -> str:
    text = _moment(seconds).isoformat(" ", "seconds")
    return text if dated else text[11:]


def stamp_text(seconds: float) -> str:
    """Format a time as the logs write it."""
    moment = _moment(seconds)
    whole, (milli, micro) = moment.isoformat("-", "seconds"), divmod(moment.microsecond, 1000)
    return whole if moment.microsecond == 999_999 else f"{whole}.{milli:03}.{micro:03}"


def duration_text(seconds: float) -> str:
    """
    >>> [duration_text(seconds) for seconds in (0.2, 190, 1836, 8 * HOUR, 3 * DAY)]
    ['0 s', '190 s', '31 min', '8 h', '3 days']
    """
    if seconds < 1000:
        return f"{seconds:.0f} s"
    if seconds < 2 * HOUR:
        return f"{seconds / MINUTE:.0f} min"
    return f"{seconds / HOUR:.2g} h" if seconds < 2 * DAY else f"{seconds / DAY:.0f} days"
