question: Does the three-phase agent trade TQQQ better than simple rules, after costs?
notes: >-
  A backtest on one year of one instrument, and no advice to trade. The verdicts compare training
  seeds on a single price history, so read them with the intervals over time under "The backtest".
  A return is a gain in percent of the starting equity. The bars are from piekstra/market-data
  (MIT), whose prices and volumes are those of the IEX exchange alone. To regenerate every stage,
  run dvc repro experiments/trading/dvc.yaml.
hypotheses:
  - claim: The full system has a higher Sharpe ratio than buying and holding.
    metric: info.sharpe
    treatment: full
    control: buy-and-hold
  - claim: The full system has a higher Sharpe ratio than taking every setup.
    metric: info.sharpe
    treatment: full
    control: take-all
  - claim: The regime engine raises the Sharpe ratio.
    metric: info.sharpe
    treatment: full
    control: no-regime
  - claim: The risk ensemble raises the Sharpe ratio.
    metric: info.sharpe
    treatment: full
    control: no-risk
  - claim: The gates raise the Sharpe ratio.
    metric: info.sharpe
    treatment: full
    control: no-gates
targets:
  - {arm: full, metric: info.sharpe, at_least: 1.5}
  - {arm: full, metric: info.max_drawdown, at_most: 0.15}
  - {arm: full, metric: info.win_rate, at_least: 0.55}
  - {arm: full, metric: info.accuracy, at_least: 0.6}
  - {arm: full, metric: info.gate_agreement, at_least: 0.7}
inputs: [data/trading/trading-tqqq]
base:
  env: {kwargs: {data: data/trading/trading-tqqq}}
