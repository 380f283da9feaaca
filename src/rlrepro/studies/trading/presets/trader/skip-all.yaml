# @package _global_
# Nothing is ever traded.
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:skip_all
