question: Do PPO (1M steps) and A2C (200,000 steps) reach their published scores on LunarLander?
notes: >-
  The hyperparameters, the budgets and the published scores are RL Baselines3 Zoo's.
  Zoo's lander is v2, and ours is v3.
hypotheses:
  - claim: PPO ends higher than A2C, as their published scores do.
    treatment: ppo
    control: a2c
    expect: higher
base:
  env: {id: LunarLander-v3}
arms:
  ppo: {use: {agent: zoo-ppo-lander}, steps: 1_000_000}
  ppo-continuous:
    use: {agent: zoo-ppo-lander}
    env: {id: LunarLanderContinuous-v3}
    steps: 1_000_000
  a2c: {use: {agent: zoo-a2c-lander}, steps: 200_000}
