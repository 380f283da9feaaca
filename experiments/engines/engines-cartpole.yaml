question: Do the fused engine's PPO, A2C and DQN learn as Stable-Baselines3's own do?
notes: >-
  The engines draw their initial weights, actions and minibatches from different generators, so one
  seed gives two different runs. Runs that reach CartPole's ceiling of 500 can show no difference, so
  the claims are about the area under the learning curve. The margin is 5% of that ceiling. The
  settings were chosen with the fused engine alone, on other seeds. For PPO this is a second attempt,
  on unseen seeds, since the first was inconclusive with 20.
hypotheses:
  - claim: With PPO, the engines' areas under the learning curve are within 25 of each other.
    treatment: ppo-fused
    control: ppo-stock
    <<: &alike {metric: auc, expect: equivalent, margin: 25}
  - claim: With A2C, they are within 25 of each other.
    treatment: a2c-fused
    control: a2c-stock
    <<: *alike
  - claim: With DQN, they are within 25 of each other.
    treatment: dqn-fused
    control: dqn-stock
    <<: *alike
targets:
  - {arm: ppo-fused, metric: return, at_least: 475}
  - {arm: ppo-stock, metric: return, at_least: 475}
seeds: {start: 500, first: 15, batch: 15, at_most: 90}
base:
  env: {id: CartPole-v1, n_envs: 8}
  agent: {learning_rate: {schedule: linear, start: 1e-3, end: 0}}
  steps: 40_000
  checkpoint_every: 40_000
  evaluation: {episodes: 5, validation_episodes: 0}
arms:
  ppo-fused:
    agent: &ppo {engine: fused, algorithm: ppo, n_steps: 128, batch_size: 256, n_epochs: 10}
    normalize: {rewards: returns}
  ppo-stock:
    agent:
      <<: *ppo
      engine: sb3
      # The form of torch's Adam whose square roots do not depend on the CPU: see docs/engines.md.
      policy_kwargs: {optimizer_kwargs: {fused: true, eps: 1e-5}}
    normalize: {rewards: returns}
  a2c-fused:
    agent: &a2c {engine: fused, algorithm: a2c, n_steps: 16, gamma: 0.98, gae_lambda: 0.9}
    reward: {scale: 0.1}
  a2c-stock:
    agent: {<<: *a2c, engine: sb3}
    reward: {scale: 0.1}
  dqn-fused:
    agent: &dqn
      engine: fused
      algorithm: dqn
      learning_rate: {start: 2e-3}
      batch_size: 64
      train_freq: 1
      n_steps: 5
      learning_starts: 1000
      target_update_interval: 400
      exploration_fraction: 0.5
  dqn-stock:
    agent: {<<: *dqn, engine: sb3, policy_kwargs: {optimizer_kwargs: {fused: true}}}
