# @package _global_
# A coin decides on each setup, with fixed sizes and exits.
env: {kwargs: {risk: false, gate_two: false}}
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:take_at_random
