experiments:
  - algorithms-pendulum
  - algorithms-cartpole
  - algorithms-lander
  - algorithms-acrobot

# Agents train in the compiled simulators, and are tested in Gymnasium.
defaults:
  compress: true
  seeds: {start: 500, first: 10, batch: 10, at_most: 20}
  base:
    env: {simulator: compiled}
    evaluation: {episodes: 100, validation_episodes: 5}
  report:
    sections: ["experiments.algorithms.published:among_our_seeds"]
