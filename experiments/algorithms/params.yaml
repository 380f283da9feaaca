experiments:
  - algorithms-pendulum
  - algorithms-cartpole
  - algorithms-lander
  - algorithms-acrobot

defaults:
  seeds: 3
  base:
    evaluation: {episodes: 100, validation_episodes: 5}
