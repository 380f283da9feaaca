question: Does the search's winner land better than our recipe after only 100,000 steps?
notes: >-
  The tuned arm has the settings that won the search in searches/tuning-lander, which used other
  seeds and no test episode. The recipe was made for 400,000 steps, so this says nothing of that
  budget.
hypotheses:
  - claim: At 100,000 steps, the tuned settings give a higher return than the recipe.
    treatment: tuned
    control: recipe
seeds: 10
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3}
  steps: 100_000
  checkpoint_every: 50_000
  evaluation: {episodes: 30, every: 25_000, validation_episodes: 3}
arms:
  tuned:  # what searches/tuning-lander/preset.yaml changes
    agent:
      learning_rate: {start: 0.00311}
      ent_coef: {start: 0.00884}
      gamma: 0.99344
      gae_lambda: 0.9501
      n_steps: 64
  recipe: {}
