# @package _global_
# All equity is held through the period, nights included.
env: {kwargs: {hold: true}}
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:take_all
