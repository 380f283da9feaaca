question: Does the fused engine learn as Stable-Baselines3's own PPO does?
notes: >-
  The engines draw their initial weights, actions and minibatches from different generators, so one
  seed gives two different runs. Both are expected to end at CartPole's ceiling of 500, where no
  difference could show, so the claim is about the area under the learning curve. The margin is 5%
  of that ceiling. The settings and the number of seeds were chosen with the fused engine alone, on
  seeds from 100 up.
hypotheses:
  - claim: The two engines' areas under the learning curve are within 25 of each other.
    metric: auc
    treatment: fused
    control: stock
    expect: equivalent
    margin: 25
targets:
  - {arm: fused, metric: return, at_least: 475}
  - {arm: stock, metric: return, at_least: 475}
seeds: 20
base:
  env: {id: CartPole-v1, n_envs: 8}
  agent:
    algorithm: ppo
    n_steps: 128
    batch_size: 256
    n_epochs: 10
    learning_rate: {schedule: linear, start: 1e-3, end: 0}
  normalize: {rewards: returns}
  steps: 40_000
  evaluation: {episodes: 10, validation_episodes: 2, every: 10_000}
arms:
  fused: {agent: {engine: fused}}
  stock:
    agent:
      engine: sb3
      # The form of torch's Adam whose square roots do not depend on the CPU: see docs/engines.md.
      policy_kwargs: {optimizer_kwargs: {fused: true, eps: 1e-5}}
