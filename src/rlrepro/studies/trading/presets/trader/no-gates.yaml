# @package _global_
# Every setup is traded, as the risk ensemble proposes.
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:take_all
