question: Does training in the compiled lander give as good a policy as training in Gymnasium's?
notes: >-
  Both arms are tested in Gymnasium's own environment, on the same episodes for each seed. The
  simulators round differently, so one seed soon gives two different runs. The number of seeds comes
  from the spread of this recipe's test returns in an earlier experiment, a deviation of 9 points.
hypotheses:
  - claim: Tested in Gymnasium, the two arms' returns are within 10 points of each other.
    metric: return
    treatment: compiled
    control: gymnasium
    expect: equivalent
    margin: 10
seeds: 16
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3}
  steps: 400_000
  evaluation: {episodes: 100, validation_episodes: 2, every: 100_000}
arms:
  compiled: {env: {simulator: compiled}}
  gymnasium: {env: {simulator: gymnasium}}
