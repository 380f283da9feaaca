# @package _global_
# Boosted trees filter the setups, with fixed sizes and exits.
env: {kwargs: {risk: false}}
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:classify
  policy_kwargs: {classifier: trees}
