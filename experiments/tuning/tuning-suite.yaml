question: Tuned with the same budget, which of PPO, A2C and DQN learns most from few steps?
notes: >-
  Each algorithm is tuned once for all three tasks, in its learning rate, its discount, and one
  setting of its own that governs how it updates. Its other settings were not tuned. All have the
  same size of network, a learning rate that decays to zero, and the same scale of rewards. The budgets are
  short, so this says nothing of where the algorithms end up. Scores run from random actions at 0 to
  a good agent at 1.
hypotheses:
  - {claim: PPO beats A2C., treatment: ppo, control: a2c}
  - {claim: PPO beats DQN., treatment: ppo, control: dqn}
  - {claim: DQN beats A2C., treatment: dqn, control: a2c}
seeds: {start: 500, first: 10, batch: 10, at_most: 30}
search: {trials: 16, seeds: 3}
base:
  env: {n_envs: 8, simulator: compiled}
  agent:
    learning_rate: {schedule: linear, start: 1e-3, end: 0}
    policy_kwargs: {net_arch: [64, 64]}
  reward: {scale: 0.1}
  steps: 49_152
  checkpoint_every: 200_000
  evaluation: {episodes: 10, every: 200_000, validation_episodes: 10}
tasks:
  cartpole: {env: {id: CartPole-v1}, reference: {low: 22, high: 500}}
  acrobot: {env: {id: Acrobot-v1}, reference: {low: -500, high: -75}}
  lander: {env: {id: LunarLander-v3}, steps: 147_456, reference: {low: -180, high: 280}}
arms:
  ppo:
    agent: {algorithm: ppo, n_steps: 128, batch_size: 128}
    tune:
      agent.learning_rate.start: &rate {low: 2e-4, high: 3e-2, log: true}
      agent.gamma: &discount {low: 0.96, high: 0.999}
      agent.n_epochs: {low: 2, high: 20, log: true}
  a2c:
    agent: {algorithm: a2c}
    tune:
      agent.learning_rate.start: *rate
      agent.gamma: *discount
      agent.n_steps: {low: 4, high: 64, log: true}
  dqn:
    agent: {algorithm: dqn, batch_size: 64, train_freq: 1, exploration_fraction: 0.2}
    tune:
      agent.learning_rate.start: *rate
      agent.gamma: *discount
      agent.target_update_interval: {low: 50, high: 5000, log: true}
