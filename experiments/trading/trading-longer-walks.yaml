question: Over a hundred years of random walks, does the three-phase agent find an edge where there is none?
notes: >-
  Each task is a simulated random walk, traded with no costs, so any lasting gain would be a leak
  or a flaw in the fills. The 24 years of trading-random-walk are too few to decide. Release 0.2.0
  ran these histories with too few seeds for a verdict, and these seeds are new.
  The claim is about each walk's own account, since a mix of them would have no more years than one.
hypotheses:
  - claim: In a random walk, the full system's Sharpe ratio is within 0.5 of doing nothing.
    metric: info.sharpe
    treatment: full
    control: skip-all
    expect: equivalent
    margin: 0.5
seeds: [400, 401, 402, 403, 404, 405, 406, 407]
scores: [rlrepro.studies.trading.v1.by_month:scores_by_month]
inputs: [data/trading/trading-longer-walks]
base:
  env: {kwargs: {data: data/trading/trading-longer-walks}}
tasks:
  walk-1: {env: {kwargs: {instrument: walk-1}}}
  walk-2: {env: {kwargs: {instrument: walk-2}}}
  walk-3: {env: {kwargs: {instrument: walk-3}}}
  walk-4: {env: {kwargs: {instrument: walk-4}}}
  walk-5: {env: {kwargs: {instrument: walk-5}}}
  walk-6: {env: {kwargs: {instrument: walk-6}}}
  walk-7: {env: {kwargs: {instrument: walk-7}}}
  walk-8: {env: {kwargs: {instrument: walk-8}}}
  walk-9: {env: {kwargs: {instrument: walk-9}}}
  walk-10: {env: {kwargs: {instrument: walk-10}}}
arms:
  full: {}
  skip-all: {use: {trader: skip-all}}
