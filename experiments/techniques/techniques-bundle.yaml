question: Does the usual bundle of techniques beat plain PPO on LunarLander at 200,000 steps?
notes: >-
  Plain PPO has Stable-Baselines3's defaults, with its rollout of 2,048 steps spread over 16
  environments. The bundle is the preset ppo-annealed, with the entropy decay scaled so that it
  reaches its floor in the last of the 98 updates.
hypotheses:
  - claim: The bundle gives a higher return than plain PPO.
    treatment: bundle
    control: plain
    expect: higher
base:
  env: {id: LunarLander-v3, n_envs: 16}
  steps: 200_000
  checkpoint_every: 50_000
  evaluation: {episodes: 50, every: 50_000, validation_episodes: 3}
  agent: {n_steps: 128}
arms:
  bundle:
    use: {agent: ppo-annealed}
    agent: {ent_coef: {decay: 0.9699}}
  plain: {}
