"""Reads the times that instructors type and that LMSes write."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache

_EXAMPLE = "Write it as 2027-01-10 12:00, with UTC, +01:00 or Europe/Paris after it for a zone"
_DEFAULTS = (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))


@cache
def parse_time(text: str) -> datetime:
    """Local without a zone, and the end of the day without a time. Raises ValueError."""
    from dateutil import parser, tz

    zone = None
    if named := re.fullmatch(r"(.*\S)\s+([A-Za-z]+/[A-Za-z_/-]+)", text.strip()):
        text, zone = named[1], tz.gettz(named[2])
        if zone is None:
            raise ValueError(f"“{named[2]}” is not a time zone. {_EXAMPLE}")
    # dateutil reads UTC+2 as POSIX does, as two hours behind.
    plain = re.sub(r"(?i)(?:UTC|GMT) ?(?=[+-]\d)", "", text).strip()
    # The text must settle the date, so it is read twice: with other defaults and, unless it starts
    # as 2027-01 or 10.01 do, with the day and the month the other way round.
    day_first = (bool(re.match(r"\d\d?\.\d", plain)), not re.match(r"\d{4}", plain))
    try:
        first, second = (
            parser.parse(plain, default=default, dayfirst=order, tzinfos=_zone)
            for default, order in zip(_DEFAULTS, day_first, strict=True)
        )
    except (ValueError, OverflowError):
        raise ValueError(f"“{text}” is not a time that grade can read. {_EXAMPLE}") from None
    if first.date() != second.date():
        raise ValueError(f"“{text}” could be more than one date. {_EXAMPLE}")
    if first.hour != second.hour:
        first = first.replace(hour=23, minute=59, second=59)
    if first.tzinfo:
        return first
    return first.replace(tzinfo=zone) if zone else first.astimezone()


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name:  # CST is in Chicago, in Havana and in Beijing.
        raise ValueError(name)
    return None
