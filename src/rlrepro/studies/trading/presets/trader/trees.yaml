# @package _global_
# For Setups-v1: boosted trees filter the setups, with fixed sizes and exits.
env: {kwargs: {risk: false}}
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:classify
  policy_kwargs: {classifier: trees}
