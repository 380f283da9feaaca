question: Given up to a CPU minute a seed, how well does PPO land, in calm air and in wind?
notes: >-
  Each recipe gets the budget that it was tuned for: 4M steps for ours, and 1M for Zoo's. So this
  compares two finished recipes, and says nothing of which learns more from a step. Ours was chosen
  on other seeds, in both weathers, and Zoo's was tuned for calm air only. The wind is Gymnasium's
  default, with a power of 15 and a turbulence of 1.5.
hypotheses:
  - claim: In calm air, our recipe scores over 10 points more than Zoo's.
    treatment: ours
    control: zoo
    task: calm
    margin: 10
  - claim: In wind, our recipe scores over 10 points more than Zoo's.
    treatment: ours
    control: zoo
    task: wind
    margin: 10
targets:
  - {arm: ours, task: calm, metric: return, at_least: 285}
  - {arm: ours, task: wind, metric: return, at_least: 240}
seeds: {start: 500, first: 20, batch: 10, at_most: 40}
base:
  env: {id: LunarLander-v3, simulator: compiled}
  evaluation: {episodes: 100, validation_episodes: 5}
tasks:
  calm: {reference: {low: -180, high: 200}}
  wind: {env: {kwargs: {enable_wind: true}}, reference: {low: -180, high: 200}}
arms:
  ours: {use: {agent: ppo-lander-long}, steps: 4_000_000}
  zoo: {use: {agent: zoo-ppo-lander}, steps: 1_000_000}
