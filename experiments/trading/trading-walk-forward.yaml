question: Walking forward through three years of TQQQ, LABU and FAS, does the three-phase agent have an edge after costs?
notes: >-
  A backtest, and no advice to trade. Each task is one instrument in one test period of 200
  sessions, and each seed has its own advisers. This is a second attempt, on unseen seeds: release
  0.1.0 tested an earlier system on the last year of TQQQ, and its verdict did not replicate. The
  present system was developed on simulated markets, and looked at real prices only in the first
  fold's training and validation periods. The arms' environments differ only in how a trade is
  sized and ended, and in whether the account simply holds: prices, setups and costs are the same
  for all. The bars are from piekstra/market-data (MIT), whose prices and volumes are those of the
  IEX exchange alone. LABU and FAS trade thinly there, and really cost more to trade than is
  charged here.
hypotheses:
  - claim: The full system has an edge worth trading, with a Sharpe ratio above 1.
    metric: info.sharpe
    treatment: full
    control: skip-all
    margin: 1
  - claim: The full system has a higher Sharpe ratio than buying and holding.
    metric: info.sharpe
    treatment: full
    control: buy-and-hold
  - claim: The full system has a higher Sharpe ratio than taking every setup.
    metric: info.sharpe
    treatment: full
    control: take-all
  - claim: The full system has a higher Sharpe ratio than a logistic regression.
    metric: info.sharpe
    treatment: full
    control: logistic
  - claim: The full system has a higher Sharpe ratio than boosted trees.
    metric: info.sharpe
    treatment: full
    control: trees
targets:
  - {arm: full, metric: info.sharpe, at_least: 1.5, unless: skip-all}
  - {arm: full, metric: info.max_drawdown, at_most: 0.15, unless: skip-all}
  - {arm: full, metric: info.wins, per: info.trades, at_least: 0.55, unless: take-all}
  - {arm: full, metric: info.correct, per: info.setups, at_least: 0.6, unless: skip-all}
  - {arm: full, metric: info.confirmed, per: info.passed, at_least: 0.7, unless: take-all}
seeds: [100, 101, 102, 103, 104, 105, 106, 107]
inputs: [data/trading/trading-walk-forward]
base:
  env: {kwargs: {data: data/trading/trading-walk-forward}}
tasks:
  TQQQ-0: {env: {kwargs: {instrument: TQQQ, fold: 0}}}
  TQQQ-1: {env: {kwargs: {instrument: TQQQ, fold: 1}}}
  TQQQ-2: {env: {kwargs: {instrument: TQQQ, fold: 2}}}
  TQQQ-3: {env: {kwargs: {instrument: TQQQ, fold: 3}}}
  LABU-0: {env: {kwargs: {instrument: LABU, fold: 0}}}
  LABU-1: {env: {kwargs: {instrument: LABU, fold: 1}}}
  LABU-2: {env: {kwargs: {instrument: LABU, fold: 2}}}
  LABU-3: {env: {kwargs: {instrument: LABU, fold: 3}}}
  FAS-0: {env: {kwargs: {instrument: FAS, fold: 0}}}
  FAS-1: {env: {kwargs: {instrument: FAS, fold: 1}}}
  FAS-2: {env: {kwargs: {instrument: FAS, fold: 2}}}
  FAS-3: {env: {kwargs: {instrument: FAS, fold: 3}}}
varies: [env.kwargs.risk, env.kwargs.hold]  # parts of the agent, which the environment holds
arms:
  full: {}
  logistic: {use: {trader: logistic}}
  trees: {use: {trader: trees}}
  take-all: {use: {trader: take-all}}
  buy-and-hold: {use: {trader: buy-and-hold}}
  skip-all: {use: {trader: skip-all}}
