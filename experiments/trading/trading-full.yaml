# NOT RUN. It needs a GPU: python -m rlrepro.studies.trading run experiments/trading/trading-full.yaml
question: Walking forward through two years, does the agent trade TQQQ better than simple rules?
notes: >-
  Each arm is trained anew for each of four folds. "The backtest" joins the folds' test periods,
  and compares the arms over all of them. The last two are the test year of trading-tqqq.
seeds: 10
inputs: [data/trading/trading-full]
base:
  use: {trading: full}
  env: {kwargs: {data: data/trading/trading-full}}
arms:
  full: &folds
    grid: {env.kwargs.fold: [0, 1, 2, 3]}
  no-regime: *folds
  no-risk: *folds
  no-gates: *folds
  risk-only: *folds
  take-all: *folds
  random: *folds
  buy-and-hold: *folds
