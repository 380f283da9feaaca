question: Do PPO (100,000 steps) and DQN (50,000 steps) reach their published scores on CartPole?
notes: >-
  The hyperparameters, the budgets and the published scores are RL Baselines3 Zoo's.
  An episode can pay 500 at most.
  This is a second attempt, on unseen seeds, since the first was inconclusive with three.
hypotheses:
  - claim: PPO and DQN end within 25 of each other, as their published scores do.
    treatment: dqn
    control: ppo
    expect: equivalent
    margin: 25
seeds: {start: 500, first: 20, batch: 20, at_most: 60}
base:
  env: {id: CartPole-v1}
arms:
  dqn: {use: {agent: zoo-dqn-cartpole}, steps: 50_000}
  ppo: {use: {agent: zoo-ppo-cartpole}, steps: 100_000}
