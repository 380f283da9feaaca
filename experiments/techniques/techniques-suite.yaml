question: Which of PPO's usual techniques matter?
notes: >-
  The arm "bundle" has seven techniques. Each of the next seven arms takes one of them away, and
  "plain" has Stable-Baselines3's choice for all seven. A constant learning rate is the mean of the
  scheduled one. A technique matters if it is worth over 0.05, on a scale that runs from random
  actions at 0 to a good agent at 1. The base and the budgets were chosen on other seeds with the
  bundle alone, so that it learns every task, and no other arm was tuned. This is a second attempt,
  on unseen seeds. The first used only the lander, at a budget at which agents hovered, and left
  seven of these eight questions open. It normalised rewards over a window, which would erase
  CartPole's constant reward, so here they are divided by the deviation of the return.
hypotheses:
  - {claim: The whole bundle matters., treatment: bundle, control: plain, margin: 0.05}
  - claim: Warm-up and cosine decay of the learning rate matter.
    treatment: bundle
    control: constant-rate
    margin: 0.05
  - {claim: A decaying entropy bonus matters., treatment: bundle, control: no-entropy, margin: 0.05}
  - {claim: A shrinking clip range matters., treatment: bundle, control: constant-clip, margin: 0.05}
  - {claim: An adaptive lambda matters., treatment: bundle, control: constant-lambda, margin: 0.05}
  - {claim: Normalising rewards matters., treatment: bundle, control: raw-rewards, margin: 0.05}
  - {claim: Clipping gradients matters., treatment: bundle, control: no-grad-clip, margin: 0.05}
  - {claim: Four epochs in place of ten matter., treatment: bundle, control: ten-epochs, margin: 0.05}
targets:
  - {arm: bundle, metric: return, at_least: 0.9}
seeds: {start: 500, first: 10, batch: 10, at_most: 40}
base:
  env: {n_envs: 16, simulator: compiled}
  agent:
    algorithm: ppo
    n_steps: 128
    batch_size: 256
    n_epochs: 4
    learning_rate: {schedule: cosine, start: 3e-3, end: 1e-5, warmup: 10_000}
    # Every task has 60 updates, and the bonus reaches its floor in the last.
    ent_coef: {schedule: exponential, start: 0.02, decay: 0.9513, floor: 0.001}
    clip_range: {schedule: linear, start: 0.2, end: 0.05}
    gae_lambda: {schedule: adaptive, low: 0.90, high: 0.98}
    max_grad_norm: 0.5
    policy_kwargs: {activation_fn: relu}
  normalize: {rewards: returns}
  steps: 122_880
  checkpoint_every: 500_000
  evaluation: {episodes: 20, validation_episodes: 0}
tasks:
  cartpole: {env: {id: CartPole-v1}, reference: {low: 22, high: 500}}
  acrobot:
    env: {id: Acrobot-v1}
    agent: {policy_kwargs: {activation_fn: tanh}}
    reference: {low: -500, high: -75}
  pendulum:
    env: {id: Pendulum-v1}
    agent: {gamma: 0.95}
    reference: {low: -1230, high: -150}
  lander:
    env: {id: LunarLander-v3}
    <<: &lander
      agent: {gamma: 0.995, n_steps: 320}
      steps: 307_200
      reference: {low: -180, high: 280}
  continuous-lander:
    env: {id: LunarLanderContinuous-v3}
    <<: *lander
arms:
  bundle: {}
  constant-rate: {agent: {learning_rate: 1.5e-3}}
  no-entropy: {agent: {ent_coef: 0}}
  constant-clip: {agent: {clip_range: 0.2}}
  constant-lambda: {agent: {gae_lambda: 0.95}}
  raw-rewards: {normalize: {rewards: none}}
  no-grad-clip: {agent: {max_grad_norm: 1e9}}
  ten-epochs: {agent: {n_epochs: 10}}
  plain:
    agent: {learning_rate: 1.5e-3, ent_coef: 0, clip_range: 0.2, gae_lambda: 0.95, n_epochs: 10}
    normalize: {rewards: none}
