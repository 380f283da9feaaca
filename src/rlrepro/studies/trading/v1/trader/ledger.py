"""An account's trades, costs and equity, and the scores of its daily returns.

Scores reduce the last axis, as empyrical defines them, with no risk-free rate. Where its ratio is
undefined, as for an account that never trades, it is 0 here.
"""

from bisect import bisect_left, bisect_right
from typing import Any, NamedTuple

import numpy as np

UNIT = 0.1  # of equity
MAX_UNITS = 10  # long and short together, so the account does not borrow
YEAR = 252  # sessions


class Order(NamedTuple):
    """A trade from its signal to its exit, at quoted prices."""

    bar: int  # the signal's bar; the entry is the next one's open
    direction: int
    units: int
    entry: float
    exit_bar: int
    exit: float


class Trade(NamedTuple):
    order: Order
    shares: float
    basis: float  # per share: the entry with slippage and commission
    profit: float  # after all costs

    def worth(self, price: Any) -> Any:
        """The profit so far at a price, or at each of an array of prices."""
        return self.order.direction * self.shares * (price - self.basis)


def net_price(quote: Any, side: Any, costs: Any) -> Any:
    """What a share costs a buyer (side 1) or brings a seller (side -1)."""
    commission, slippage = costs
    return quote * (1 + side * slippage) * (1 + side * commission)


def net_return(direction: Any, entry: Any, exit: Any, costs: Any) -> Any:
    """A round trip's profit after costs, as a share of the quoted entry.

    >>> round(net_return(1, 100.0, 102.0, (0.0, 0.001)), 5)
    0.01798
    """
    paid, received = net_price(entry, direction, costs), net_price(exit, -direction, costs)
    return direction * (received - paid) / entry


class Ledger:
    """Starts with an equity of 1. It shows a trade's exit only once `advance` has reached it."""

    def __init__(self, close: np.ndarray, day: np.ndarray, costs: np.ndarray) -> None:
        self._close, self._day, self._costs = close, day, costs.tolist()
        self.trades: list[Trade] = []
        self._open: list[Trade] = []
        self._values: list[float] = []  # of the filled positions, negative if short
        self._today, self._price = -1, 0.0
        self.equity = self._settled = 1.0
        self._realised_today = 0.0
        self._trades_today = 0

    def advance(self, bar: int) -> None:
        """Move to the close of `bar`."""
        today = self._day.item(bar)
        if today != self._today:
            self._realised_today, self._trades_today = 0.0, 0
        self._today, self._price = today, self._close.item(bar)
        before, self._open, self._values, unrealised = self._open, [], [], 0.0
        for trade in before:
            order = trade.order
            if order.exit_bar <= bar:
                self._settled += trade.profit
                self._realised_today += trade.profit * (self._day.item(order.exit_bar) == today)
                continue
            self._open.append(trade)
            if order.bar < bar:  # an order placed at this close has no entry price yet
                self._values.append(order.direction * trade.shares * self._price)
                unrealised += trade.worth(self._price)
        self.equity = self._settled + unrealised

    @property
    def room(self) -> int:
        """The units that may still be opened. A ruined account has none."""
        return MAX_UNITS - sum(trade.order.units for trade in self._open) if self.equity > 0 else 0

    def portfolio(self) -> tuple[float, float, float, float, float]:
        """Cash and net position as shares of equity, unrealised and today's realised profit in
        percent of it, and today's trades in fives."""
        equity = max(self.equity, 1e-9)
        return (
            1 - sum(map(abs, self._values)) / equity,
            sum(self._values) / equity,
            100 * (equity - self._settled) / equity,
            100 * self._realised_today / equity,
            self._trades_today / 5,
        )

    def place(self, order: Order) -> Trade:
        """The number of shares is fixed now, from the last close, before the fill is known."""
        shares = order.units * UNIT * self.equity / self._price
        result = net_return(order.direction, order.entry, order.exit, self._costs)
        basis = net_price(order.entry, order.direction, self._costs)
        trade = Trade(order, shares, basis, shares * order.entry * result)
        self.trades.append(trade)
        self._open.append(trade)
        self._trades_today += 1
        return trade

    def daily_returns(self, bars: range) -> np.ndarray:
        """The return of each session among `bars`, with open trades valued at its last close.

        A trade that outlasts the last session is booked on it in full, so that no loss goes unseen.
        """
        days = self._day[bars.start : bars.stop]
        last = (bars.start + np.flatnonzero(np.diff(days, append=days[-1] + 1))).tolist()
        profits = np.zeros(len(last))
        open_worth = np.zeros(len(last))
        for trade in self.trades:
            entered = bisect_right(last, trade.order.bar)
            closed = min(bisect_left(last, trade.order.exit_bar), len(last) - 1)
            profits[closed] += trade.profit
            if entered < closed:
                open_worth[entered:closed] += trade.worth(self._close[last[entered:closed]])
        equity = 1 + profits.cumsum() + open_worth
        return equity / np.concatenate([[1.0], equity[:-1]]) - 1


def sessions_a_year(time: np.ndarray, day: np.ndarray) -> int:
    """365 for a market that never closes, 260 if it closes only at weekends, and otherwise 252.

    `time` is each bar's start in UTC, and `day` its session.
    """
    first = np.flatnonzero(np.diff(day, prepend=-1))
    last = np.append(first[1:], len(day)) - 1
    if np.median((time[last] - time[first]) / np.timedelta64(1, "h")) < 20:
        return YEAR
    on_saturday = np.is_busday(time[last].astype("datetime64[D]"), "Sat")
    return 365 if on_saturday.mean() > 0.1 else 260


def sharpe(returns: np.ndarray, year: int = YEAR) -> np.ndarray:
    mean, spread = returns.mean(axis=-1), returns.std(axis=-1, ddof=1)
    return year**0.5 * np.divide(mean, spread, out=np.zeros_like(mean), where=spread > 0)


def max_drawdown(returns: np.ndarray) -> np.ndarray:
    """How far equity fell below its highest close so far, as a share of that.

    >>> float(max_drawdown(np.array([1.0, -0.5, -0.5, 1.0])))
    0.75
    """
    equity = np.cumprod(1 + returns, axis=-1)
    return (1 - equity / np.maximum(1, np.maximum.accumulate(equity, axis=-1))).max(axis=-1)
