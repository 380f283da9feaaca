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


def performance(results: Results) -> Section:
    title = "The backtest"
    if (facts := _current_facts(results)) is None:
        return Section(title, [NOT_RECORDED])
    costs, first = facts["costs"], results.arms[0]
    paragraphs = [
        "The tables join each instrument's test periods end to end, and give means over seeds. "
        f"Each fill costs {costs['commission']:g} basis points of commission and "
        f"{costs['slippage']:g} of slippage. Ratios are annualised from daily returns with no "
        "risk-free rate, and drawdowns are measured between daily closes.",
        "Each seed has its own advisers. The intervals here resample both the seeds and the days, "
        f"in blocks of {BLOCK} sessions on average that are the same for every arm. They are not "
        "corrected for their number and decide nothing. The verdicts above compare means over "
        "tasks, so their differences need not equal these.",
        _on_deflation(facts),
    ]
    tables = {
        f"Test scores: {account}": _scores(rows, first)
        for account, rows in _read(results, "accounts").items()
    }
    caption = (
        "Summed daily returns, with each seed's scaled to a volatility of 10% a year so that the "
        "slope shows the Sharpe ratio. Lines are means over seeds, and the band spans the seeds "
        f"of {first}."
    )
    figures = {caption: _equity(_read(results, "equity"), first)}
    return Section(title, paragraphs, tables | {"Periods": _periods(facts)}, figures)


def _on_deflation(facts: dict[str, Any]) -> str:
    groups = {"the arms of this experiment that trade": facts["arms"]} | facts["tried"]
    counted = listing([f"{group} ({count})" for group, count in groups.items()])
    return (
        "The deflated Sharpe ratio is the confidence that a seed's ratio exceeds the best that "
        f"{sum(groups.values())} variants with no skill would show. It takes 0.95 to claim an "
        f"edge. The variants are {counted}."
    )


def _scores(rows: pd.DataFrame, first: str) -> pd.DataFrame:
    table = [
        {
            "Arm": row["arm"],
            "Gain": _percent(row["gain"]),
            "Largest drawdown": _percent(row["max_drawdown"]),
            "Sharpe (95%)": f"{row['sharpe']:z.2f} ({_span(row['low'], row['high'])})",
            f"Without the {BEST_DAYS} best days": f"{row['without_best_days']:z.2f}",
            "Deflated, median (best) seed": f"{row['deflated']:.2f} ({row['best_seed']:.2f})",
            f"Lead of {first} (95%)": _lead(row) if row["arm"] != first else "",
        }
        for row in rows.to_dict("records")
    ]
    return pd.DataFrame(table).set_index("Arm")


def _lead(row: dict[Any, Any]) -> str:
    return f"{row['difference']:z.2f} ({_span(row['difference_low'], row['difference_high'])})"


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
