"""Trading hours: which calendar is meant, which bars lie in its sessions, and how many it lacks."""

import difflib
import re
from importlib.resources import files

import exchange_calendars
import pandas as pd

from rlrepro import InputError

WEEK_OPENS = pd.Timedelta(hours=7)  # before Monday in UTC: the earliest that currencies trade
# Large exchanges that have no calendar, by their code without its X, and a place with their hours.
ELSEWHERE = {"nse": "india", "nifty": "india", "she": "china", "szse": "china", "ose": "japan"}
_SHORT = {"usa": "united states", "us": "united states", "uk": "britain"}
_GENERAL = {"stock", "exchange", "the", "of", "market", "calendar", "national", "securities"}


def in_sessions(bars: pd.DataFrame, calendar: str) -> pd.DataFrame:
    """Keep the bars of regular hours, half days included, and add the calendar's columns.

    `attrs["dropped"]` counts the others, by why they were dropped.
    """
    times = pd.DatetimeIndex(bars.index, name="time").as_unit("s")
    if calendar.upper() not in (
        names := {n.upper(): n for n in exchange_calendars.get_calendar_names()}
    ):
        raise InputError(f"unknown calendar {calendar!r}; {_suggested(calendar)}")
    margin = pd.Timedelta(days=10)
    try:
        exchange = exchange_calendars.get_calendar(
            names[calendar.upper()], (times[0] - margin).date(), (times[-1] + margin).date()
        )
    except ValueError as error:
        raise InputError(f"the calendar {calendar} does not cover these bars: {error}") from error
    session = exchange.schedule.iloc[pd.DatetimeIndex(exchange.closes).searchsorted(times, "right")]
    local, minute = times.tz_convert(exchange.tz), pd.Timedelta(minutes=1)
    opens, closes = pd.DatetimeIndex(session["open"]), pd.DatetimeIndex(session["close"])
    pause = pd.TimedeltaIndex(session["break_end"] - session["break_start"]).fillna(0 * minute)
    slots = (closes - opens - pause) // (5 * minute)
    if calendar == "24/5":  # Sunday evening belongs to Monday's session
        opens = opens.where(opens.day_of_week > 0, opens - WEEK_OPENS)
    bars = bars.set_axis(times).assign(
        day=session.index.as_unit("s"),
        minute=(times - opens) // minute,
        left=(closes - times) // minute,
        hour=local.hour + local.minute / 60,
        slots=slots,
    )
    outside = bars["minute"].to_numpy() < 0
    open_days = local[outside].tz_localize(None).normalize().isin(exchange.sessions)
    kept = bars[~outside]
    kept.attrs["dropped"] = {
        "outside its hours": int(open_days.sum()),
        "on days when it is closed": int((~open_days).sum()),
    }
    return kept


def coverage(bars: pd.DataFrame) -> float:
    """The share of their sessions' five-minute slots that have a bar."""
    slots = bars.groupby("day")["slots"]
    return float(slots.size().clip(upper=slots.first()).sum() / slots.first().sum())


def _suggested(asked: str) -> str:
    """By name, city or country. Codes that are spelled alike lie continents apart."""
    known = _described()
    words = {c: set(re.findall(r"[^\W_]+", " ".join([c, *of]).lower())) for c, of in known.items()}
    for code, aliases in exchange_calendars.names_to_aliases().items():
        words.get(code, set()).update(map(str.lower, aliases))
    plain = asked.strip().lower()
    plain = ELSEWHERE.get(plain.removeprefix("x")) or _SHORT.get(plain, plain)
    scores = dict.fromkeys(known, 0)
    for word in set(re.findall(r"\w+", plain)) - _GENERAL:
        for code, own in words.items():
            misspelled = len(word) > 4 and difflib.get_close_matches(word, own, cutoff=0.85)
            scores[code] += bool(misspelled or {word, f"x{word}"} & own)
    if best := max(scores.values()):
        near = [
            f"{c} ({', '.join(filter(None, known[c][:2]))})" for c in known if scores[c] == best
        ]
        return f"did you mean {' or '.join(near)}?"
    return (
        "give a code of exchange_calendars such as XNYS, 24/5 or 24/7, or the exchange's name, "
        "city or country to be told its code"
    )


def _described() -> dict[str, tuple[str, str, str]]:
    """Each calendar's exchange and time zone, and that zone's country."""

    def table(name: str) -> list[list[str]]:
        lines = files("tzdata").joinpath("zoneinfo", name).read_text("utf-8").splitlines()
        return [line.split("\t") for line in lines if not line.startswith("#")]

    countries = {row[0]: row[1] for row in table("iso3166.tab")}
    places = {row[2]: countries[row[0]] for row in table("zone.tab")}
    codes, described = exchange_calendars.get_calendar_names(include_aliases=False), {}
    kinds = [exchange_calendars.ExchangeCalendar]
    for kind in kinds:  # to make every calendar would take a minute, so their classes are read
        kinds += kind.__subclasses__()
        if (code := kind.name) not in codes:
            continue
        title = re.search(r"(?i)calendar for (?:the )?([^(.,\n]+)", kind.__doc__ or "")
        zone = str(kind.tz)
        described[code] = title[1].strip() if title else "", zone, places.get(zone, "")
    return described
