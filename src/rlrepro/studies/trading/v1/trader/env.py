"""The backtest as a Gymnasium environment: a step is one gate's vote on one setup."""

from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rlrepro import InputError
from rlrepro.studies.trading.v1.trader.advised import (
    ACCOUNT,
    LIMIT,
    MARKET,
    PORTFOLIO,
    Advised,
    advised,
)
from rlrepro.studies.trading.v1.trader.ledger import (
    MAX_UNITS,
    UNIT,
    Ledger,
    Order,
    max_drawdown,
    sharpe,
)
from rlrepro.studies.trading.v1.trader.stored import Instrument, setups_of

FATES = ("stopped_by_gate_one", "stopped_by_gate_two", "no_room", "trades")
Step = tuple[np.ndarray, float, bool, bool, dict[str, Any]]


class Decision(NamedTuple):
    setup: int
    fate: str
    profitable: bool  # whether the proposed trade made, or would have made, money after costs


class GatesEnv(gymnasium.Env[np.ndarray, np.int64]):
    """Gate one sees the market. If it passes a setup, gate two sees the proposal and the account.

    Neither sees the other's inputs. The reward is a trade's profit after costs in percent of the
    starting equity, paid at the last vote. Gate one is told what the proposed trade would make in
    the shaping term `proposed`. An episode is the setups of `window` sessions from a random start
    or, without `window`, of the whole period. With `hold` it is one step that buys and holds.
    """

    def __init__(
        self,
        data: str,
        instrument: str,
        period: str = "training",
        fold: int = 0,
        window: int | None = None,
        regime: bool = True,
        risk: bool = True,
        gate_two: bool = True,
        hold: bool = False,
    ) -> None:
        switches = {"regime": regime, "risk": risk, "gate_two": gate_two, "hold": hold}
        for name, switch in switches.items():
            if not isinstance(switch, bool):
                raise InputError(f"{name} must be true or false, not {switch!r}")
        if window is not None and (not isinstance(window, int) or window < 1):
            raise InputError(f"window must be a number of sessions or null, not {window!r}")
        self.instrument, self.fold = Instrument(Path(data).resolve(), instrument), fold
        self.setups = setups_of(self.instrument)
        self.bars = self.setups.bars(fold, period)
        within = self.setups.within(fold, period)
        days = self.setups.day[self.setups.bar[within]]
        # The first setup of each session that has any, and the end of the last.
        self._starts = [*within[np.diff(days, prepend=-1) > 0].tolist(), int(within[-1]) + 1]
        self._window, self._advisers = window, (regime, risk)
        self._advised: dict[int | None, Advised] = {}  # by the run's seed
        self._gate_two, self._hold = gate_two, hold
        self.observation_space = gymnasium.spaces.Box(-LIMIT, LIMIT, (MARKET + ACCOUNT,))
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        if not options or "run_seed" not in options:
            raise InputError("each seed has its own advisers; set `env.pass_seed: true`")
        if (run := options["run_seed"]) not in self._advised:
            self._advised = {run: advised(self.instrument, self.fold, run, *self._advisers)}
        self.advised = self._advised[run]
        sessions = len(self._starts) - 1
        length = min(self._window or sessions, sessions)
        first = int(self.np_random.integers(sessions - length + 1))
        self.setup, self._end = self._starts[first], self._starts[first + length]
        self.ledger = Ledger(self.setups.close, self.setups.day, self.setups.costs)
        self.decisions: list[Decision] = []
        self._at_gate_two = False
        return self._market(), {}

    def step(self, action: Any) -> Step:
        if self._hold:
            return self._buy_and_hold()
        order, result = self.advised.orders[self.setup], self.advised.results[self.setup]
        if action and not self._at_gate_two:
            self.ledger.advance(order.bar)
            if self._gate_two:
                self._at_gate_two = True
                terms = {"proposed": 100 * UNIT * order.units * result}
                return self._account(order), 0.0, False, False, {"reward_terms": terms}
        reward = 0.0
        if not action:
            fate = "stopped_by_gate_two" if self._at_gate_two else "stopped_by_gate_one"
        elif units := min(order.units, self.ledger.room):
            placed = order if units == order.units else order._replace(units=units)
            fate, reward = "trades", 100 * self.ledger.place(placed).profit
        else:
            fate = "no_room"
        self.decisions.append(Decision(self.setup, fate, result > 0))
        self._at_gate_two, over = False, self.setup + 1 == self._end
        self.setup += not over
        return self._market(), reward, over, False, self._summary() if over else {}

    def _market(self) -> np.ndarray:
        return self.advised.at_gate_one[self.setup].copy()

    def _account(self, order: Order) -> np.ndarray:
        cash, position, unrealised, realised, trades = self.ledger.portfolio()
        portfolio = (1 - cash, order.direction * position, 3 * unrealised, 3 * realised, trades)
        observation = self.advised.at_gate_two[self.setup].copy()
        if max(map(abs, portfolio)) > LIMIT:
            observation[PORTFOLIO] = np.clip(portfolio, -LIMIT, LIMIT)
        else:  # the usual case, which is quicker
            observation[PORTFOLIO] = portfolio
        return observation

    def _buy_and_hold(self) -> Step:
        """From the period's second open to its last close, with the same costs."""
        setups, first, last = self.setups, self.bars[0], self.bars[-1]
        self.ledger.advance(first)
        order = Order(first, 1, MAX_UNITS, setups.open[first + 1], last, setups.close[last])
        reward = 100 * float(self.ledger.place(order).profit)
        return self._market(), reward, True, False, self._summary()

    def _summary(self) -> dict[str, Any]:
        summary = {"trades": float(len(self.ledger.trades))}
        if self._window:
            return summary
        returns = self.ledger.daily_returns(self.bars)
        return summary | {
            "sharpe": float(sharpe(returns, self.setups.year)),
            "max_drawdown": float(max_drawdown(returns)),
        }
