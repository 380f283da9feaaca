# RL Baselines3 Zoo's SAC hyperparameters for Pendulum, at 20,000 steps.
algorithm: sac
learning_rate: 1e-3
