# A first try: rlrepro run experiments/cartpole.yaml
question: Does PPO learn CartPole faster with ten passes over each rollout than with one?
hypotheses:
  - claim: Ten epochs give a larger area under the learning curve than one.
    metric: auc
    treatment: ten-epochs
    control: one-epoch
    expect: higher
targets:
  - {arm: ten-epochs, metric: return, at_least: 475}
seeds: 5
base:
  env: {id: CartPole-v1, n_envs: 8}
  agent:
    algorithm: ppo
    n_steps: 64
    learning_rate: {schedule: linear, start: 1e-3, end: 0}
  reward: {scale: 0.1}
  steps: 50_000
  evaluation: {episodes: 20, validation_episodes: 5}
arms:
  ten-epochs: {agent: {n_epochs: 10}}
  one-epoch: {agent: {n_epochs: 1}}
  random: {agent: {algorithm: random}}
