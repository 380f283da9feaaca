# @package _global_
# A logistic regression filters the setups, with fixed sizes and exits.
env: {kwargs: {risk: false}}
agent:
  algorithm: scripted
  policy: rlrepro.studies.trading.v1.trader.baselines:classify
  policy_kwargs: {classifier: logistic}
