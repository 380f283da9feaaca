# `python -m rlrepro.studies.trading study FILE` adds the question, the data and the tasks.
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
# All seeds are tested on the same months, so the verdicts cover the luck of those too.
items: independent
joined: [rlrepro.studies.trading.v1.by_month:portfolio]
varies: [env.kwargs.risk, env.kwargs.hold]  # parts of the agent, which the environment holds
arms:
  full: {}
  logistic: {use: {trader: logistic}}
  trees: {use: {trader: trees}}
  take-all: {use: {trader: take-all}}
  buy-and-hold: {use: {trader: buy-and-hold}}
  skip-all: {use: {trader: skip-all}}
report:
  sections:
    - rlrepro.studies.trading.v1.sections:portfolio
    - rlrepro.studies.trading.v1.sections:performance
    - rlrepro.studies.trading.v1.sections:decisions
