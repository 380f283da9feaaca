"""The report's sections, from the tables of `results/NAME-backtest/`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rlrepro import Results, Section
from rlrepro.charts import Band, Chart, Line, Panel
from rlrepro.studies.trading.statistics import BEST_DAYS, BLOCK
from rlrepro.studies.trading.v1.trader.env import FATES
from rlrepro.toolkit.files import file_digest, read_versioned
from rlrepro.toolkit.sections import listing

FORMAT = 1
PORTFOLIO = "all together"  # no instrument can have this name
NOT_RECORDED = (
    "The daily returns and trades of these runs have not been recorded. Run "
    "python -m rlrepro.studies.trading backtest FILE, and then rlrepro report FILE."
)


def backtest_folder(results: Path) -> Path:
    return results.with_name(f"{results.name}-backtest")


def _current_facts(results: Results) -> dict[str, Any] | None:
    """`study.json`, or None if the backtest is missing or was made from other scores."""
    file = backtest_folder(results.folder) / "study.json"
    if not file.is_file():
        return None
    facts = read_versioned(file, FORMAT)
    return facts if facts["scores"] == file_digest(results.folder / "scores.csv") else None


def _read(results: Results, name: str) -> dict[str, pd.DataFrame]:
    """By account."""
    file = backtest_folder(results.folder) / f"{name}.csv"
    table = pd.read_csv(file, converters={"account": str, "arm": str})
    return {str(account): rows for account, rows in table.groupby("account", sort=False)}


def portfolio(results: Results) -> Section:
    """It leads the report. Without a portfolio, each instrument has a table."""
    title, facts = "The joined accounts", _current_facts(results)
    if facts is None or not (backtest_folder(results.folder) / "seeds.csv").is_file():
        return Section(title, [NOT_RECORDED], leads=True)
    accounts, first = _read(results, "seeds"), results.arms[0]
    if PORTFOLIO in accounts:
        accounts = {f"an equal mix of {listing(list(facts['instruments']))}": accounts[PORTFOLIO]}
    told = [_in_words(name, rows[rows["arm"] == first]) for name, rows in accounts.items()]
    paragraphs = [
        " ".join(told + _on_sparse_bars(facts)),
        "A seed's account joins its test periods end to end, and each period of each instrument "
        "has a policy of its own. A period without trades is held in cash. Exposure is the mean "
        "share of equity in positions during the session. A trade is held overnight if its session "
        "has no bar left to close it. Buying and holding is one such trade in each period.",
    ]
    tables = {}
    for name, rows in accounts.items():
        table = pd.DataFrame([_headline(seeds) for _, seeds in rows.groupby("arm", sort=False)])
        caption = f"The test of {name}, after costs. Medians are over the seeds that trade."
        tables[caption] = table.set_index("Arm")
    return Section(title, paragraphs, tables, leads=True)


def _in_words(account: str, seeds: pd.DataFrame) -> str:
    start = f"Walking forward through {account}, {seeds['arm'].iloc[0]}"
    policies, idle, overnight = seeds[["policies", "idle", "overnight"]].sum()
    if idle == policies:
        return f"{start} never trades, with any of its {policies} policies."
    trading = _trading(seeds)
    middle = trading.median(numeric_only=True)
    text = (
        f"{start} has a Sharpe ratio of {middle['sharpe']:z.2f}, a largest drawdown of "
        f"{middle['max_drawdown']:.1%}, an exposure of {_small(middle['exposure'])} and "
        f"{middle['trades']:,.0f} trades, as medians over the seeds that trade: {len(trading)} of "
        f"{len(seeds)}. Policies that never trade: {idle} of {policies}."
    )
    if len(trading) < len(seeds):
        text += (
            " The verdicts count a seed that never trades as a ratio of 0, which makes the median "
            f"{seeds['sharpe'].median():z.2f}."
        )
    held = f" Trades held overnight: {overnight:,} of {seeds['trades'].sum():,}."
    return text + held * bool(overnight)


def _trading(seeds: pd.DataFrame) -> pd.DataFrame:
    return seeds[seeds["trades"] > 0]


def _headline(seeds: pd.DataFrame) -> dict[str, str]:
    ratios, totals = _trading(seeds)["sharpe"], seeds.sum(numeric_only=True)
    shown = _trading(seeds) if len(ratios) else seeds
    middle = shown.median(numeric_only=True)
    ratio = f"{ratios.median():z.2f}"
    if ratios.min() < ratios.max():
        ratio += f" ({ratios.min():z.2f} to {ratios.max():z.2f})"
    worst = f" (worst {seeds['worst_overnight'].min():z.1%})" * bool(totals["overnight"])
    return {
        "Arm": seeds["arm"].iloc[0],
        "Sharpe (range)": ratio if len(ratios) else "none",
        "Gain": f"{middle['gain']:z.1%}",
        "Largest drawdown (worst seed)": (
            f"{middle['max_drawdown']:.1%} ({seeds['max_drawdown'].max():.1%})"
        ),
        "Exposure": _small(middle["exposure"]),
        "Time in the market": _small(middle["in_market"]),
        "Trades (fewest)": f"{middle['trades']:,.0f} ({shown['trades'].min():,})",
        "Policies that never trade": f"{totals['idle']:.0f} of {totals['policies']:.0f}",
        "Seeds that never trade": f"{len(seeds) - len(ratios)} of {len(seeds)}",
        "Held overnight, all seeds": f"{totals['overnight']:,.0f}{worst}",
    }


def _small(share: float) -> str:
    """
    >>> _small(0.00042), _small(0.25), _small(0)
    ('0.042%', '25.0%', '0.0%')
    """
    return f"{100 * share:.2g}%" if 0 < share < 0.01 else f"{share:.1%}"


def _on_sparse_bars(facts: dict[str, Any]) -> list[str]:
    return [
        f"The bars of {name} are too sparse for the fills to mean much, and are used because "
        f"allow_sparse is set: {known['sparse']}."
        for name, known in facts["instruments"].items()
        if known["sparse"]
    ]


def performance(results: Results) -> Section:
    title = "The backtest"
    if (facts := _current_facts(results)) is None:
        return Section(title, [NOT_RECORDED])
    costs, first = facts["costs"], results.arms[0]
    setups = f"those of {facts['rule']}" if facts.get("rule") else "returns into a gap"
    paragraphs = [
        f"The setups are {setups}. Each fill costs {costs['commission']:g} basis points of "
        f"commission and {costs['slippage']:g} of slippage. Ratios are annualised from daily "
        "returns with no risk-free rate, and drawdowns are measured between daily closes.",
        "The tables join each instrument's test periods end to end, and give means over all seeds, "
        "in which one that never trades has a ratio of 0. The intervals cover both the seeds and "
        f"the days, which are resampled in blocks of {BLOCK} sessions on average. They are not "
        "corrected for their number and decide nothing.",
        _on_deflation(facts),
        *_on_dropped_bars(facts),
    ]
    tables = {
        f"Test scores: {account}": _scores(rows)
        for account, rows in _read(results, "accounts").items()
    }
    caption = (
        "Summed daily returns, with each seed's scaled to a volatility of 10% a year so that the "
        "slope shows the Sharpe ratio. Lines are means over seeds, and the band spans the seeds "
        f"of {first}."
    )
    figures = {caption: _equity(_read(results, "equity"), first)}
    return Section(title, paragraphs, tables | {"Periods": _periods(facts)}, figures)


def _on_dropped_bars(facts: dict[str, Any]) -> list[str]:
    return [
        f"Of the bars of {name}, the calendar keeps {known['bars']:,} and drops {listing(dropped)}."
        for name, known in facts["instruments"].items()
        if (dropped := [f"{n:,} {why}" for why, n in known.get("dropped", {}).items() if n])
    ]


def _on_deflation(facts: dict[str, Any]) -> str:
    groups = {"the arms of this experiment that trade": facts["arms"]} | facts["tried"]
    counted = listing([f"{group} ({count})" for group, count in groups.items()])
    return (
        "The deflated Sharpe ratio is the confidence that a seed's ratio exceeds the best that "
        f"{sum(groups.values())} variants with no skill would show. It takes 0.95 to claim an "
        f"edge. The variants are {counted}."
    )


def _scores(rows: pd.DataFrame) -> pd.DataFrame:
    table = [
        {
            "Arm": row["arm"],
            "Gain": _percent(row["gain"]),
            "Largest drawdown": _percent(row["max_drawdown"]),
            "Sharpe (95%)": f"{row['sharpe']:z.2f} ({_span(row['low'], row['high'])})",
            f"Without the {BEST_DAYS} best days": f"{row['without_best_days']:z.2f}",
            "Deflated, median (best) seed": f"{row['deflated']:.2f} ({row['best_seed']:.2f})",
        }
        for row in rows.to_dict("records")
    ]
    return pd.DataFrame(table).set_index("Arm")


def _periods(facts: dict[str, Any]) -> pd.DataFrame:
    rows = [
        {
            "Instrument": name,
            "Bars a session": round(known["bars"] / known["sessions"]),
            "Fold": number,
            "Test": f"{fold['first']} to {fold['last']}",
            "Training setups": fold["training"],
            "Validation setups": fold["validation"],
            "Test setups": fold["test"],
        }
        for name, known in facts["instruments"].items()
        for number, fold in enumerate(known["folds"])
    ]
    return pd.DataFrame(rows).set_index("Instrument")


def _equity(accounts: dict[str, pd.DataFrame], first: str) -> Chart:
    panels = []
    for account, rows in accounts.items():
        marks: list[Band | Line] = []
        start = pd.Timestamp(rows["date"].min())
        for arm, curve in rows.groupby("arm", sort=False):
            years = np.asarray((pd.DatetimeIndex(curve["date"]) - start).days) / 365.25
            mean, *ends = (100 * curve[name].to_numpy() for name in ("mean", "lowest", "highest"))
            marks += [Band(years, ends[0], ends[1], first)] if arm == first else []
            marks.append(Line(years, mean, str(arm)))
        panels.append(
            Panel(account, f"Years since {start.date()}", "Gain at equal risk (%)", marks)
        )
    return Chart("", "", panels)


def decisions(results: Results) -> Section:
    title = "Gates and trades"
    if _current_facts(results) is None:
        return Section(title, [NOT_RECORDED])
    paragraph = (
        "Every share pools the setups or trades of all folds and seeds. A decision is accurate if "
        "it takes a trade that makes money after costs, or skips one that would not have. Most "
        "setups lose, so an arm that skips them all is accurate too. Gate agreement is the share "
        "of gate one's passes that gate two confirms, and a gate that does nothing scores 100%. "
        "A scripted arm's skips count under gate one."
    )
    accounts = _read(results, "accounts")
    return Section(
        title, [paragraph], {f"Decisions: {name}": _shares(rows) for name, rows in accounts.items()}
    )


def _shares(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.set_index("arm").rename_axis("Arm")
    rows = rows[rows[list(FATES)].any(axis=1)]  # buying and holding decides on no setup
    setups, trades = rows[list(FATES)].sum(axis=1), rows["trades"]
    passed = setups - rows["stopped_by_gate_one"]
    shares = {
        "Passed by gate one": passed / setups,
        "Gate agreement": 1 - rows["stopped_by_gate_two"] / passed,
        "Win rate": rows["wins"] / trades,
        "Accuracy": rows["correctly"] / setups,
    }
    table = pd.DataFrame(shares).map(_percent)
    table.insert(0, "Trades a seed", (trades / rows["seeds"]).map("{:,.0f}".format))
    for cost, label in (("gross", "before costs"), ("net", "after costs")):
        mean = (1e4 * rows[cost] / trades).map("{:z.1f}".format)
        table[f"Mean trade {label} (bp)"] = mean.replace("nan", "none")
    return table


def _span(low: float, high: float) -> str:
    return f"{low:.2f} to {high:.2f}" if low < high else "no spread"


def _percent(share: float) -> str:
    return "none" if np.isnan(share) else f"{share:.1%}"
