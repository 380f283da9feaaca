question: Does a search lift the long lander recipe to 290 in calm air?
notes: >-
  The search starts from the recipe of recipes-long, and keeps its 4M steps and its network. The
  winner runs on seeds that neither the search nor that experiment has seen.
targets:
  - {arm: tuned, metric: return, at_least: 290}
seeds: {start: 600, at_most: 10}
search: {trials: 16, seeds: 3}
base:
  use: {agent: ppo-lander-long}
  env: {id: LunarLander-v3, simulator: compiled}
  steps: 4_000_000
  checkpoint_every: 1_000_000
  evaluation: {episodes: 100, every: 1_000_000, validation_episodes: 200}
arms:
  tuned:
    tune:
      agent.learning_rate.start: {low: 7e-4, high: 6e-3, log: true}
      agent.gamma: {low: 0.99, high: 0.9995}
      agent.gae_lambda: {low: 0.9, high: 0.99}
      agent.ent_coef.start: {low: 1e-3, high: 3e-2, log: true}
