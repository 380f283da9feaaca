# @package _global_
# Every setup is traded, with fixed sizes and exits.
env: {kwargs: {risk: false}}
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:take_all
