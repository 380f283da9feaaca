base:
  env: {id: CartPole-v1, n_envs: 8, simulator: compiled, max_episode_steps: 200}
  agent:
    n_steps: 64
    batch_size: 128
    gamma: 0.98
    learning_rate: {schedule: linear, start: 5e-3, end: 0}
    policy_kwargs: {net_arch: [32, 32]}
  reward: {scale: 0.1}
  steps: 20_000
  checkpoint_every: 10_000
  evaluation: {episodes: 16, validation_episodes: 0}
arms: {ppo: {}}
