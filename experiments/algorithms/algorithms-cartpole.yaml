question: Do PPO (100,000 steps) and DQN (50,000 steps) reach their published scores on CartPole?
notes: >-
  Each target is RL Baselines3 Zoo's published score for these hyperparameters and this budget.
  Zoo's score is that of one run, and 500 is the most that an episode can pay.
  This is a second attempt, on unseen seeds, since the first was inconclusive with three.
hypotheses:
  - claim: PPO and DQN end within 25 of each other, as their published scores do.
    treatment: dqn
    control: ppo
    expect: equivalent
    margin: 25
targets:
  - {arm: ppo, metric: return, at_least: 500}
  - {arm: dqn, metric: return, at_least: 500}
seeds: {start: 500, first: 20, batch: 20, at_most: 60}
base:
  env: {id: CartPole-v1}
arms:
  dqn: {use: {agent: zoo-dqn-cartpole}, steps: 50_000}
  ppo: {use: {agent: zoo-ppo-cartpole}, steps: 100_000}
