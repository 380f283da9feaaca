question: Do SAC and TD3 reach their published scores on Pendulum in 20,000 steps?
notes: >-
  The hyperparameters, the budgets and the published scores are RL Baselines3 Zoo's.
  This is a second attempt, on unseen seeds, since the first was inconclusive with three.
hypotheses:
  - claim: SAC and TD3 end within 30 of each other, as their published scores do.
    treatment: sac
    control: td3
    expect: equivalent
    margin: 30
base:
  env: {id: Pendulum-v1}
  steps: 20_000
arms:
  sac: {use: {agent: zoo-sac-pendulum}}
  td3: {use: {agent: zoo-td3-pendulum}}
