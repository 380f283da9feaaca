# A search for `rlrepro tune`. tuning-confirm.yaml tests its winner.
question: Which PPO settings land best after only 100,000 steps?
seeds: 10
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3}
  steps: 100_000
  checkpoint_every: 50_000
  evaluation: {every: 50_000, validation_episodes: 20}
arms:
  recipe: {}
search:
  trials: 12
  batch: 4
  seeds: 2
  space:
    agent.learning_rate.start: {low: 1e-3, high: 8e-3, log: true}
    agent.gamma: {low: 0.985, high: 0.999}
    agent.gae_lambda: {low: 0.85, high: 0.99}
    agent.ent_coef.start: {low: 2e-3, high: 3e-2, log: true}
    agent.n_steps: {choices: [32, 64, 128]}
