# @package _global_
# For Setups-v1: every setup is traded, as the risk ensemble proposes.
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:take_all
