# @package _global_
# For Setups-v1: nothing is ever traded.
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:skip_all
