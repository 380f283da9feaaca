question: Walking forward through three years of TQQQ, does the three-phase agent have an edge after costs?
notes: >-
  A backtest, and no advice to trade. Each task is a test period of 200 sessions, and each seed has
  its own advisers. The claims are judged on each seed's four periods joined end to end. The seeds
  are new, but the prices are not: releases 0.1.0 and 0.2.0 tested earlier versions on them, and
  found no edge. Since then no setting was tuned. Trades now close earlier in the session, and LABU
  and FAS, which did worse than TQQQ, are left out because their bars are too sparse. Both changes
  were declared before these runs. The arms' environments differ only in how a trade is sized and
  ended, and in whether the account simply holds: prices, setups and costs are the same for all. The
  bars are from piekstra/market-data (MIT), whose prices and volumes are those of the IEX exchange
  alone.
hypotheses:
  - claim: The full system has an edge worth trading, with a Sharpe ratio above 1.
    metric: joined.sharpe
    treatment: full
    control: skip-all
    margin: 1
  - claim: The full system has a higher Sharpe ratio than buying and holding.
    metric: joined.sharpe
    treatment: full
    control: buy-and-hold
  - claim: The full system has a higher Sharpe ratio than taking every setup.
    metric: joined.sharpe
    treatment: full
    control: take-all
  - claim: The full system has a higher Sharpe ratio than a logistic regression.
    metric: joined.sharpe
    treatment: full
    control: logistic
  - claim: The full system has a higher Sharpe ratio than boosted trees.
    metric: joined.sharpe
    treatment: full
    control: trees
targets:
  - {arm: full, metric: joined.sharpe, at_least: 1.5, unless: skip-all}
  - {arm: full, metric: joined.max_drawdown, at_most: 0.15, unless: skip-all}
  - {arm: full, metric: joined.wins, per: joined.trades, at_least: 0.55, unless: take-all}
  - {arm: full, metric: joined.correct, per: joined.setups, at_least: 0.6, unless: skip-all}
  - {arm: full, metric: joined.confirmed, per: joined.passed, at_least: 0.7, unless: take-all}
seeds: [200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211]
joined: [rlrepro.studies.trading.v1.by_month:portfolio]
inputs: [data/trading/trading-walk-forward]
base:
  env: {kwargs: {data: data/trading/trading-walk-forward}}
tasks:
  TQQQ-0: {env: {kwargs: {instrument: TQQQ, fold: 0}}}
  TQQQ-1: {env: {kwargs: {instrument: TQQQ, fold: 1}}}
  TQQQ-2: {env: {kwargs: {instrument: TQQQ, fold: 2}}}
  TQQQ-3: {env: {kwargs: {instrument: TQQQ, fold: 3}}}
varies: [env.kwargs.risk, env.kwargs.hold]  # parts of the agent, which the environment holds
arms:
  full: {}
  logistic: {use: {trader: logistic}}
  trees: {use: {trader: trees}}
  take-all: {use: {trader: take-all}}
  buy-and-hold: {use: {trader: buy-and-hold}}
  skip-all: {use: {trader: skip-all}}
