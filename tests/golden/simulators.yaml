# Short runs in each compiled simulator, and on each path through them. Each arm is a golden.
seeds: [3]
tracking: {wandb: disabled, tensorboard: false}
base:
  env: {id: LunarLander-v3, simulator: compiled, n_envs: 4}
  agent: {engine: fused, n_steps: 64, batch_size: 64, n_epochs: 2, policy_kwargs: {net_arch: [8]}}
  steps: 1024
  checkpoint_every: 512
  evaluation: {episodes: 2, every: 512, validation_episodes: 3}

arms:
  # Long enough to learn to land, so that it reaches resting contact and sleep.
  lander:
    env: {n_envs: 18}
    agent:
      n_steps: 128
      batch_size: 256
      n_epochs: 6
      learning_rate: 2e-3
      gamma: 0.995
      policy_kwargs: {net_arch: [32, 32], activation_fn: relu}
    reward: {scale: 0.05}
    steps: 250_000
    checkpoint_every: 125_000
    evaluation: {every: 125_000}
  windy-lander:
    env: {kwargs: {continuous: true, gravity: -8, enable_wind: true}}
    normalize: {observations: true, rewards: returns}
    evaluation: {deterministic: false}
  resumed-lander:
    normalize: {observations: true, rewards: window, window: 50}
    reward: {terms: {flaky: {function: "simulated:fails_once", ramp: {end: 600}}}}
    curriculum:
      - {name: moon, kwargs: {gravity: -2}, max_steps: 300}
      - {name: earth}
  cartpole:
    env: {id: CartPole-v1, max_episode_steps: 25}
    curriculum:
      - {name: steady, options: {low: 0, high: 0}, until: {length: {at_least: 1}}, window: 5}
      - {name: sparse, kwargs: {sutton_barto_reward: true}}
  acrobot: {env: {id: Acrobot-v1, max_episode_steps: 100}}
  pendulum: {env: {id: Pendulum-v1, kwargs: {g: 9.81}}}
  mountain-car: {env: {id: MountainCar-v0, options: {low: -1.2, high: 0.55}}}
  continuous-mountain-car:
    env: {id: MountainCarContinuous-v0, options: {low: -1.2, high: 0.55}, max_episode_steps: 100}
  own: {env: {id: "simulated:Probe-v0", numbered: true}, evaluation: {on_seen_items: true}}
