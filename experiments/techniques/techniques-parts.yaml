question: Which parts of the bundle help on LunarLander at 200,000 steps?
notes: >-
  Each arm puts one part of ppo-annealed back to plain PPO's value. Plain PPO already clips
  gradients at 0.5, so that arm turns clipping off, and it already has the bundle's discount. The
  entropy decay is scaled so that it reaches its floor in the last of the 98 updates.
hypotheses:
  - claim: Warm-up and cosine decay of the learning rate raise the return.
    treatment: bundle
    control: constant-rate
  - claim: A decaying entropy bonus raises the return.
    treatment: bundle
    control: no-entropy
  - claim: A shrinking clip range raises the return.
    treatment: bundle
    control: constant-clip
  - claim: Adaptive lambda raises the return.
    treatment: bundle
    control: constant-lambda
  - claim: Normalising rewards over a window raises the return.
    treatment: bundle
    control: raw-rewards
  - claim: Clipping gradients raises the return.
    treatment: bundle
    control: no-grad-clip
  - claim: Four epochs give a higher return than ten.
    treatment: bundle
    control: ten-epochs
base:
  use: {agent: ppo-annealed}
  env: {id: LunarLander-v3, n_envs: 16}
  steps: 200_000
  checkpoint_every: 50_000
  evaluation: {episodes: 50, every: 50_000, validation_episodes: 3}
  agent: {n_steps: 128, ent_coef: {decay: 0.9699}}
arms:
  bundle: {}
  constant-rate: {agent: {learning_rate: 3e-4}}
  no-entropy: {agent: {ent_coef: 0}}
  constant-clip: {agent: {clip_range: 0.2}}
  constant-lambda: {agent: {gae_lambda: 0.95}}
  raw-rewards: {normalize: {rewards: none}}
  no-grad-clip: {agent: {max_grad_norm: 1e9}}
  ten-epochs: {agent: {n_epochs: 10}}
