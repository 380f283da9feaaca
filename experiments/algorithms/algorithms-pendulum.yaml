question: Do SAC and TD3 reach their published scores on Pendulum in 20,000 steps?
notes: >-
  Each target is RL Baselines3 Zoo's published score for these hyperparameters and this budget.
  Zoo's score is that of one run, so about half of all faithful repeats fall below it.
  This is a second attempt, on unseen seeds, since the first was inconclusive with three.
hypotheses:
  - claim: SAC and TD3 end within 30 of each other, as their published scores do.
    treatment: sac
    control: td3
    expect: equivalent
    margin: 30
targets:
  - {arm: sac, metric: return, at_least: -157}
  - {arm: td3, metric: return, at_least: -152}
base:
  env: {id: Pendulum-v1}
  steps: 20_000
arms:
  sac: {use: {agent: zoo-sac-pendulum}}
  td3: {use: {agent: zoo-td3-pendulum}}
