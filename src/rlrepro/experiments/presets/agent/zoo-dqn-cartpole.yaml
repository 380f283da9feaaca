# RL Baselines3 Zoo's DQN hyperparameters for CartPole-v1, at 50,000 steps.
algorithm: dqn
learning_rate: 2.3e-3
batch_size: 64
buffer_size: 100_000
learning_starts: 1000
target_update_interval: 10
train_freq: 256
gradient_steps: 128
exploration_fraction: 0.16
exploration_final_eps: 0.04
policy_kwargs: {net_arch: [256, 256]}
