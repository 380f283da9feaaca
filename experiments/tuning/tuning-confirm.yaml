question: Does the search's winner land better than our recipe after only 100,000 steps?
notes: >-
  The tuned arm has the settings that won the search in searches/tuning-lander, which used other
  seeds and no test episode. The recipe was made for 400,000 steps, so this says nothing of that
  budget. This is a second attempt, on unseen seeds, since the first was inconclusive with 10.
hypotheses:
  - claim: At 100,000 steps, the tuned settings score over 20 points more than the recipe.
    treatment: tuned
    control: recipe
    margin: 20
seeds: {start: 500, first: 40, batch: 40, at_most: 160}
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3, simulator: compiled}
  steps: 100_000
  checkpoint_every: 100_000
  evaluation: {episodes: 20, validation_episodes: 0}
arms:
  tuned:  # what searches/tuning-lander/preset.yaml changes
    agent:
      learning_rate: {start: 0.00311}
      ent_coef: {start: 0.00884}
      gamma: 0.99344
      gae_lambda: 0.9501
      n_steps: 64
  recipe: {}
