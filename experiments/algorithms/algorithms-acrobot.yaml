question: Does PPO reach its published score on Acrobot in 1M steps?
notes: >-
  The hyperparameters, the budgets and the published scores are RL Baselines3 Zoo's.
hypotheses:
  - claim: PPO gains over 400 on a random policy, as its published score does.
    treatment: ppo
    control: random
    expect: higher
    margin: 400
base:
  env: {id: Acrobot-v1}
  steps: 1_000_000
arms:
  ppo: {use: {agent: zoo-ppo-acrobot}}
  random: {agent: {algorithm: random}}
