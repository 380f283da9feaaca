question: Does each part of the three-phase agent earn its place, in a market where it has something to find?
notes: >-
  The prices are simulated, so this checks the method and says nothing about real markets. After a
  return into a gap they drift. In `volume` the bar's volume and the volatility tell which way. In
  `regimes` a pattern in weeks of volume does. In `exits` the drift either runs on or bounces back.
  In `streaks` whole days are good or bad. These markets and the system were designed together, on
  other price histories and seeds. Release 0.2.0 ran these histories with too few seeds for a
  verdict, and these seeds are new. A part is judged on its own market, and the whole system on an
  equal mix of all four. The arms' environments differ only in which parts of the agent are switched
  on: prices, setups and costs are the same for all.
hypotheses:
  - claim: Where regimes turn the drift, the regime engine raises the Sharpe ratio.
    metric: info.sharpe
    treatment: full
    control: no-regime
    task: regimes
  - claim: Where no one exit suits all setups, the risk ensemble raises the Sharpe ratio.
    metric: info.sharpe
    treatment: full
    control: no-risk
    task: exits
  - claim: Where most setups lose, the gates raise the Sharpe ratio.
    metric: info.sharpe
    treatment: full
    control: no-gates
    task: volume
  - claim: Where whole days are good or bad, gate two raises the Sharpe ratio.
    metric: info.sharpe
    treatment: full
    control: no-gate-two
    task: streaks
  - claim: The full system has a higher Sharpe ratio than buying and holding.
    metric: joined.sharpe
    treatment: full
    control: buy-and-hold
  - claim: The full system has a higher Sharpe ratio than taking every setup.
    metric: joined.sharpe
    treatment: full
    control: take-all
  - claim: The full system has a higher Sharpe ratio than taking setups at random.
    metric: joined.sharpe
    treatment: full
    control: random
targets:
  - {arm: full, metric: joined.sharpe, at_least: 1.5, unless: skip-all}
  - {arm: full, metric: joined.max_drawdown, at_most: 0.15, unless: skip-all}
  - {arm: full, metric: joined.wins, per: joined.trades, at_least: 0.55, unless: take-all}
  - {arm: full, metric: joined.correct, per: joined.setups, at_least: 0.6, unless: skip-all}
  - {arm: full, metric: joined.confirmed, per: joined.passed, at_least: 0.7, unless: take-all}
seeds: [200, 201, 202, 203, 204, 205, 206, 207]
scores: [rlrepro.studies.trading.v1.by_month:scores_by_month]
joined: [rlrepro.studies.trading.v1.by_month:portfolio]
inputs: [data/trading/trading-parts]
base:
  env: {kwargs: {data: data/trading/trading-parts}}
tasks:
  volume: {env: {kwargs: {instrument: volume}}}
  regimes: {env: {kwargs: {instrument: regimes}}}
  exits: {env: {kwargs: {instrument: exits}}}
  streaks: {env: {kwargs: {instrument: streaks}}}
varies: [env.kwargs.regime, env.kwargs.risk, env.kwargs.gate_two, env.kwargs.hold]
arms:
  full: {}
  no-regime: {env: {kwargs: {regime: false}}}
  no-risk: {env: {kwargs: {risk: false}}}
  no-gate-two: {env: {kwargs: {gate_two: false}}}
  no-gates: {use: {trader: no-gates}}
  logistic: {use: {trader: logistic}}
  trees: {use: {trader: trees}}
  take-all: {use: {trader: take-all}}
  random: {use: {trader: random}}
  buy-and-hold: {use: {trader: buy-and-hold}}
  skip-all: {use: {trader: skip-all}}
