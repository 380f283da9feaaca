question: Where a market has a strong edge, does the three-phase agent find it?
notes: >-
  The prices are simulated as in trading-simulated, from another seed, with twice the drift and 150
  more sessions of training. It was declared after the full system had failed to beat buying and
  holding there, and the system is unchanged. So this checks the method, and says nothing about
  real markets. A return is a gain in percent of the starting equity. To regenerate every stage, run
  dvc repro experiments/trading/dvc.yaml:report@trading-strong-edge.
hypotheses:
  - claim: The full system has a higher Sharpe ratio than buying and holding.
    metric: info.sharpe
    treatment: full
    control: buy-and-hold
  - claim: The full system has a higher Sharpe ratio than taking every setup.
    metric: info.sharpe
    treatment: full
    control: take-all
  - claim: The full system has a higher Sharpe ratio than taking setups at random.
    metric: info.sharpe
    treatment: full
    control: random
  - claim: The regime engine raises the Sharpe ratio.
    metric: info.sharpe
    treatment: full
    control: no-regime
targets:
  - {arm: full, metric: info.sharpe, at_least: 1.5}
  - {arm: full, metric: info.max_drawdown, at_most: 0.15}
  - {arm: full, metric: info.win_rate, at_least: 0.55}
  - {arm: full, metric: info.accuracy, at_least: 0.6}
  - {arm: full, metric: info.gate_agreement, at_least: 0.7}
inputs: [data/trading/trading-strong-edge]
base:
  env: {kwargs: {data: data/trading/trading-strong-edge}}
