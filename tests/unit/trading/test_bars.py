import subprocess

import numpy as np
import pandas as pd
import pytest

from rlrepro.errors import InputError, RunError
from rlrepro.studies.trading.market.bars import MERGE, read_bars, why_sparse
from rlrepro.studies.trading.market.calendars import coverage, in_sessions
from rlrepro.studies.trading.market.fetch import LOCAL_COPY, fetch, folder_digest
from rlrepro.studies.trading.settings import Fetch, Layout, read_market
from rlrepro.studies.trading.v1.trader.ledger import sessions_a_year, sharpe
from trading_markets import public

HEADER = "time,open,high,low,close,volume\n"
FIRST, SECOND = "10.5,12,10,11.25,1500", "11.25,11.5,9.5,10,200"
NEW_YORK = {"timezone": "America/New_York"}
ORDER = {"columns": "time,open,high,low,close,volume"}


def rows(first="2024-03-14T13:30:00Z", second="2024-03-14T13:35:00Z"):
    return f"{first},{FIRST}\n{second},{SECOND}\n"


def read(folder, text, calendar="XNYS", **layout):
    (folder / "bars.csv").write_text(text, encoding="utf-8")
    return read_bars(folder / "bars.csv", Layout(**layout), calendar)


def assert_the_two_bars(bars):
    assert list(bars.index) == list(pd.to_datetime(["2024-03-14 13:30Z", "2024-03-14 13:35Z"]))
    assert bars[list(MERGE)].to_numpy().tolist() == [
        [10.5, 12, 10, 11.25, 1500],
        [11.25, 11.5, 9.5, 10, 200],
    ]
    assert bars[["minute", "left", "hour"]].iloc[0].tolist() == [0, 390, 9.5]


LAYOUTS = {
    "tradingview": (HEADER + rows(1710423000, 1710423300), {}),
    "binance": ("open_" + HEADER + rows(1710423000000, 1710423300000000), {}),
    "offsets": (HEADER + rows("2024-03-14 09:30:00-04:00", "2024-03-14T14:35+0100"), {}),
    "day first": (HEADER + rows("14.03.2024 09:30", "14.03.2024 09:35"), NEW_YORK),
    "month first": (HEADER + rows("3/14/24 9:30 AM", "3/14/24 9:35 AM"), NEW_YORK),
    "title, blanks, repeats, newest first": (
        "\ufeffTQQQ, 5 minutes\n\n"
        + HEADER.upper()
        + ",,,,,\n"
        + "".join(reversed(rows().splitlines(keepends=True)))
        + rows(),
        {},
    ),
    "decimal commas": ((HEADER + rows()).replace(",", ";").replace(".", ","), {}),
    "thousands": (HEADER + rows().replace("1500", '"1,500"'), {}),
    "metatrader": (
        "<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<TICKVOL>,<VOL>\n".replace(",", "\t")
        + rows("2024.03.14,15:30:00", "2024.03.14,15:35:00")
        .replace("\n", ",0\n")
        .replace(",", "\t"),
        {"timezone": "europe/athens"},
    ),
    "yahoo": (
        "Price,Close,High,Low,Open,Volume\nTicker,A,A,A,A,A\nDatetime,,,,,\n"
        "2024-03-14 13:30:00+00:00,11.25,12,10,10.5,1500\n"
        "2024-03-14 13:35:00+00:00,10,11.5,9.5,11.25,200\n"
        "2024-03-14 13:40:00+00:00,,,,,\n",
        {},
    ),
    "metatrader 4": (rows("2024.03.14,09:30", "2024.03.14,09:35"), NEW_YORK),
    "metatrader 4, with one name for its date and time": (
        rows("2024.03.14,09:30", "2024.03.14,09:35"),
        NEW_YORK | ORDER,
    ),
    "binance without a header": (
        rows(1710423000000, 1710423300000).replace("\n", ",1,2,3,4,5,0\n"),
        {},
    ),
    "ninjatrader, stamped at the end of each minute": (
        "20240314 093000;9;9;9;9;7\n20240314 093100;10.5;12;10.5;11;1000\n"
        "20240314 093500;11;11.5;10;11.25;500\n20240314 093600;11.25;11.5;9.5;10;200\n",
        NEW_YORK,
    ),
}
HISTDATA = "".join(f"20170103 100{m}00;1.00{m};1.00{m}5;1.00{m};1.00{m}5;0\n" for m in range(10))


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_bars(tmp_path, name):
    text, layout = LAYOUTS[name]
    assert_the_two_bars(read(tmp_path, text, **layout))


def test_parquet_may_hold_its_times_in_the_index(tmp_path):
    read(tmp_path, HEADER + rows())[list(MERGE)].to_parquet(tmp_path / "bars.parquet")
    assert_the_two_bars(read_bars(tmp_path / "bars.parquet", Layout(), "XNYS"))


def test_names_for_the_columns_of_parquet_are_used_or_refused(tmp_path):
    bars, file = read(tmp_path, HEADER + rows())[list(MERGE)], tmp_path / "bars.parquet"
    bars.set_axis(list("abcde"), axis=1).to_parquet(file)
    assert_the_two_bars(read_bars(file, Layout(columns=["time", *MERGE]), "XNYS"))
    bars.to_parquet(file)
    with pytest.raises(InputError, match=r"has 6 columns .* `columns` names 5"):
        read_bars(file, Layout(columns=["time", "close", "high", "low", "open"]), "XNYS")


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        (rows(), {}, "give `columns`"),
        (HEADER + rows("2024-03-14 09:30", "2024-03-14 09:35"), {}, "row 2.*give `timezone`"),
        (HEADER + rows("2024-03-14 09:30", "2024-03-14 09:35"), {"timezone": "x"}, "unknown time"),
        (HEADER + rows("2024-03-14 09:30 EST", "2024-03-14 09:35 EST"), NEW_YORK, "names a zone"),
        (HEADER + rows("03/04/2024 09:30", "03/04/2024 09:35"), NEW_YORK, "give `dates`"),
        (HEADER + rows("2024-11-03 01:30", "2024-11-03 01:35"), NEW_YORK, "change of the clocks"),
        (HEADER + rows("2024-03-14", "2024-03-15"), NEW_YORK, "time of day"),
        (HEADER + rows(second="2024-03-14T13:45:00Z"), {}, "15 minutes apart"),
        (HEADER + rows("2024-03-14T13:31Z", "2024-03-14T13:36Z"), {}, "row 2.*grid"),
        (HEADER + rows(second="2024-03-14T13:30:00Z"), {}, "row 3 conflicts with .*row 2"),
        (HEADER + rows().replace("11.5", "11"), {}, "row 3.*high below"),
        (HEADER + rows().replace("9.5", "10.5"), {}, "row 3.*low above"),
        (HEADER + rows().replace("9.5", "0"), {}, "row 3.*positive price"),
        (HEADER + rows().replace("200", "-200"), {}, "row 3.*negative volume"),
        (HEADER + rows().replace("9.5", "n/a"), {}, "row 3.*not a number"),
        (HEADER + rows().replace("9.5", "9,5"), {}, "row 3: 7 cells"),
        (HEADER.replace("volume", "Volume BTC") + rows(), {}, "unless it is Volume BTC"),
        (HISTDATA, NEW_YORK, "give `stamped`"),
        (rows("2024-03-14,09:30", "2024-03-14,09:35"), {}, "such as date,time,open"),
        (HEADER + rows("2024-03-14T03:30Z", "2024-03-14T03:35Z"), {}, "hours of XNYS"),
        (HEADER, {}, "no bars"),
    ],
)
def test_what_is_ambiguous_or_impossible_is_refused_by_name(tmp_path, text, layout, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **layout)


def test_freqtrades_feather_files_are_read(tmp_path):
    bars = read(tmp_path, HEADER + rows())[list(MERGE)].reset_index(names="date")
    bars.to_feather(tmp_path / "BTC_USDT-5m.feather")
    assert_the_two_bars(read_bars(tmp_path / "BTC_USDT-5m.feather", Layout(), "XNYS"))


def test_histdatas_minutes_start_at_their_stamps(tmp_path):
    bars = read(tmp_path, HISTDATA, "24/5", timezone="Etc/GMT+5", stamped="start")
    assert list(bars.index) == list(pd.to_datetime(["2017-01-03 15:00Z", "2017-01-03 15:05Z"]))
    assert bars[["open", "close"]].to_numpy().tolist() == [[1.0, 1.0045], [1.005, 1.0095]]


@pytest.mark.parametrize(("heading", "cell"), [("", ""), (",Volume", ",NaN")])
def test_bars_without_volume_are_read_with_a_note(tmp_path, caplog, heading, cell):
    text = (HEADER + rows()).replace(",volume", heading)
    bars = read(tmp_path, text.replace(",1500", cell).replace(",200", cell))
    assert bars[["close", "volume"]].to_numpy().tolist() == [[11.25, 0], [10, 0]]
    assert "low-volume levels" in caplog.text


def round_the_clock(start, end):
    times = pd.date_range(start, end, freq="5min", tz="UTC", inclusive="left")
    return "".join(f"{time.isoformat()},{FIRST}\n" for time in times)


def test_sunday_evening_opens_mondays_session_of_a_currency(tmp_path):
    bars = read(tmp_path, HEADER + round_the_clock("2024-03-17 21:00", "2024-03-18 01:00"), "24/5")
    assert len(bars) == 48
    assert set(bars["day"]) == {pd.Timestamp("2024-03-18")}
    assert bars["left"].iloc[0] == 27 * 60


def test_bars_of_day_and_night_need_a_calendar(tmp_path):
    with pytest.raises(InputError, match="24/5 or 24/7"):
        read(tmp_path, HEADER + round_the_clock("2024-03-14", "2024-03-15"), None)
    extended = round_the_clock("2024-03-14 08:00", "2024-03-15")
    assert len(read(tmp_path, HEADER + extended, None)) == 78


@pytest.mark.parametrize(("calendar", "year"), [("XNYS", 252), ("24/5", 260), ("24/7", 365)])
def test_a_year_has_the_sessions_of_its_market(calendar, year):
    times = pd.date_range("2024-03-04", "2024-03-18", freq="5min", tz="UTC", inclusive="left")
    bars = in_sessions(pd.DataFrame(index=times), calendar)
    day, _ = pd.factorize(bars["day"])
    assert sessions_a_year(bars.index.tz_localize(None).to_numpy(), day) == year
    assert sharpe(np.array([0.0, 1, 2]), year) == pytest.approx(year**0.5)


@pytest.mark.parametrize(
    ("asked", "meant"),
    [
        ("XNSE", "XBOM"),
        ("India", "XBOM"),
        ("Tokyo Stock Exchange", "XTKS"),
        ("frankfrt", "XFRA"),
        ("uk", "XLON"),
        ("XNYSE", "XNYS"),
        ("XQQQ", "city or country"),
    ],
)
def test_an_unknown_calendar_is_matched_by_name_or_country_and_not_by_its_letters(asked, meant):
    times = pd.date_range("2024-03-04", periods=2, freq="5min", tz="UTC")
    with pytest.raises(InputError, match=meant) as told:
        in_sessions(pd.DataFrame(index=times), asked)
    assert "XTSE" not in str(told.value)


def test_the_bars_that_a_calendar_drops_are_counted(tmp_path, caplog):
    early, holiday = rows("2024-03-14 09:20", "2024-03-14 09:25"), f"2024-03-29 10:00,{FIRST}\n"
    text = HEADER + early + rows("2024-03-14 09:30", "2024-03-14 09:35") + holiday
    with caplog.at_level("INFO"):
        assert len(read(tmp_path, text, **NEW_YORK)) == 2
    assert "drops 3 of the 5 " in caplog.text
    assert "2 outside its hours and 1 on days when it is closed" in caplog.text


def test_a_lunch_break_and_a_half_day_are_no_missing_bars():
    times = pd.date_range("2023-12-27", "2023-12-29", freq="5min", tz="Asia/Hong_Kong")
    hong_kong = in_sessions(pd.DataFrame(index=times[times.hour != 12].tz_convert("UTC")), "XHKG")
    times = pd.date_range("2024-11-27", "2024-11-30", freq="5min", tz="UTC")
    new_york = in_sessions(pd.DataFrame(index=times), "XNYS")
    assert (coverage(hong_kong), coverage(new_york), coverage(new_york[::2])) == (1, 1, 0.5)


def test_one_sparse_test_period_is_too_sparse_although_the_whole_is_not():
    times = pd.date_range("2024-03-04", "2024-03-16", freq="5min", tz="UTC")
    bars = in_sessions(pd.DataFrame(index=times), "XNYS")
    folds = np.array([[(0, 4), (4, 6), (6, 8)], [(0, 6), (6, 8), (8, 10)]])
    assert why_sparse(bars[bars["minute"] % 30 > 0], folds) == ""
    told = why_sparse(bars[(bars["day"] < "2024-03-14") | (bars["minute"] % 10 > 0)], folds)
    assert told.startswith(
        "over the test of fold 1, 50% of the five-minute slots have a bar (39 of"
    )


def test_a_half_day_ends_early(tmp_path):
    bars = read(tmp_path, HEADER + rows("2024-11-29 12:55", "2024-11-29 13:00"), **NEW_YORK)
    assert bars["left"].tolist() == [5]


@pytest.mark.parametrize(
    ("name", "layout", "calendar", "first", "prices"),
    [
        ("mt5_eurusd_5m.csv", {"timezone": "UTC"}, "24/5", "2025-07-01 00:00Z", (1.17812, 1.17829)),
        ("tradingview_unix_btcusdt_5m.csv", {}, "24/7", "2021-03-30 13:00Z", (59112.81, 59141.89)),
        ("binance_klines_algousdt_1m.csv", {}, "24/7", "2023-02-01 00:00Z", (0.2413,)),
        ("yahoo_yfinance_aapl_5m.csv", {}, "XNYS", "2026-02-13 14:30Z", (262.01, 259.3)),
        ("ninjatrader_spy_1m.txt", NEW_YORK | ORDER, "24/5", "2011-01-03 14:00Z", (126.35, 126.45)),
    ],
)
def test_real_exports_are_read(name, layout, calendar, first, prices):
    bars = read_bars(public("exports") / name, Layout(**layout), calendar)
    assert bars.index[0] == pd.Timestamp(first)
    assert tuple(bars[["open", "close"]].iloc[0])[: len(prices)] == pytest.approx(prices)


def test_the_public_bars_have_the_pinned_digest(request):
    params = request.config.rootpath / "experiments" / "trading" / "params.yaml"
    pinned = read_market(params, "trading-walk-forward").instruments["TQQQ"].fetch
    assert (pinned.folder, pinned.digest) == ("data/TQQQ", folder_digest(public("complete/TQQQ")))


@pytest.mark.slow
def test_the_public_bars_in_regular_hours_are_counted_right():
    bars = read_bars(public("TQQQ"), Layout(), "XNYS")
    assert len(bars) == 79_706
    assert bars.loc[bars["minute"] + bars["left"] == 210, "day"].nunique() == 9


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A local repository whose bars changed after the pinned commit."""
    monkeypatch.delenv(LOCAL_COPY, raising=False)
    origin = tmp_path / "origin"
    for folder in (origin / "data" / "A", origin / "data" / "B"):
        folder.mkdir(parents=True)
        (folder / "day.parquet").write_bytes(b"pinned")
    (tmp_path / "scratch").mkdir()

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", "-C", origin, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    git("init")
    git("add", ".")
    git("commit", "-m", "Pinned")
    pinned = {"commit": git("rev-parse", "HEAD"), "digest": folder_digest(origin / "data" / "A")}
    (origin / "data" / "A" / "day.parquet").write_bytes(b"later")
    git("commit", "-am", "Later")
    return Fetch(repository=origin.as_uri(), folder="data/A", **pinned)


def test_fetching_checks_out_one_folder_of_the_pinned_commit(source, tmp_path):
    folder = fetch(source, tmp_path / "scratch")
    assert (folder / "day.parquet").read_bytes() == b"pinned"
    assert not folder.with_name("B").exists()


def test_a_local_copy_must_have_the_pinned_digest(source, tmp_path, monkeypatch):
    monkeypatch.setenv(LOCAL_COPY, str(tmp_path / "origin" / "data" / "A"))
    with pytest.raises(InputError, match="not the pinned"):
        fetch(source, tmp_path / "scratch")


def test_a_local_copy_may_hold_all_instruments(source, tmp_path, monkeypatch):
    data = tmp_path / "origin" / "data"
    monkeypatch.setenv(LOCAL_COPY, str(data))
    assert fetch(source.model_copy(update={"folder": "data/B"}), tmp_path) == data / "B"


def test_a_failed_fetch_says_how_to_use_a_local_copy(source, tmp_path):
    gone = source.model_copy(update={"repository": (tmp_path / "gone").as_uri()})
    with pytest.raises(RunError, match=LOCAL_COPY):
        fetch(gone, tmp_path / "scratch")


@pytest.mark.parametrize(
    ("market", "message"),
    [
        (
            "{instruments: {a: {file: a, timezon: UTC}}}",
            "markets.m.instruments.a.timezon: .*'timezone'",
        ),
        ("{instruments: {a: {file: a, simulate: {}}}}", "exactly one"),
        ("{instruments: {a: {file: a}}, costs: {slippage: -1}}", "markets.m.costs.slippage"),
    ],
)
def test_a_wrong_market_setting_is_named(tmp_path, market, message):
    (tmp_path / "params.yaml").write_text(f"markets: {{m: {market}}}")
    with pytest.raises(InputError, match=message):
        read_market(tmp_path / "params.yaml", "m")
