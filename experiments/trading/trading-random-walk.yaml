question: Does the three-phase agent find an edge where there is none?
notes: >-
  Each task is a simulated random walk, traded with no costs, so any lasting gain would be a leak
  or a flaw in the fills.
  The claim is about each walk's own account, since a mix of them would have no more years than one.
hypotheses:
  - claim: In a random walk, the full system's Sharpe ratio is within 0.5 of doing nothing.
    metric: info.sharpe
    treatment: full
    control: skip-all
    expect: equivalent
    margin: 0.5
seeds: [300, 301, 302, 303, 304, 305]
scores: [rlrepro.studies.trading.v1.by_month:scores_by_month]
inputs: [data/trading/trading-random-walk]
base:
  env: {kwargs: {data: data/trading/trading-random-walk}}
tasks:
  walk-1: {env: {kwargs: {instrument: walk-1}}}
  walk-2: {env: {kwargs: {instrument: walk-2}}}
  walk-3: {env: {kwargs: {instrument: walk-3}}}
  walk-4: {env: {kwargs: {instrument: walk-4}}}
  walk-5: {env: {kwargs: {instrument: walk-5}}}
  walk-6: {env: {kwargs: {instrument: walk-6}}}
varies: [env.kwargs.risk]  # parts of the agent, which the environment holds
arms:
  full: {}
  no-gates: {use: {trader: no-gates}}
  trees: {use: {trader: trees}}
  skip-all: {use: {trader: skip-all}}
