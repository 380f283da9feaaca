question: Does PPO reach its published score on Acrobot in 1M steps?
notes: >-
  Each target is RL Baselines3 Zoo's published score for these hyperparameters and this budget.
  Zoo's score is that of one run, so about half of all faithful repeats fall below it.
hypotheses:
  - claim: PPO gains over 400 on a random policy, as its published score does.
    treatment: ppo
    control: random
    expect: higher
    margin: 400
targets:
  - {arm: ppo, metric: return, at_least: -73.5}
base:
  env: {id: Acrobot-v1}
  steps: 1_000_000
arms:
  ppo: {use: {agent: zoo-ppo-acrobot}}
  random: {agent: {algorithm: random}}
