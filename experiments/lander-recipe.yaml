question: Does our PPO recipe land better than RL Baselines3 Zoo's after 400,000 steps?
notes: >-
  Zoo's recipe was tuned for 1M steps, so this compares the two at a short budget, and not at their
  best. Ours was tuned for this budget, on other seeds. The heuristic is Gymnasium's scripted lander,
  which does not learn.
hypotheses:
  - claim: At 400,000 steps, our recipe gives a higher return than Zoo's.
    metric: return
    treatment: recipe
    control: zoo
    expect: higher
targets:
  - {arm: recipe, metric: return, at_least: 275}
seeds: 10
base:
  env: {id: LunarLander-v3}
  steps: 400_000
  checkpoint_every: 50_000
  evaluation: {episodes: 100, every: 50_000}
arms:
  recipe:
    use: {agent: ppo-lander}
  zoo:
    use: {agent: zoo-ppo-lander}
  heuristic:
    agent: {algorithm: scripted, policy: "gymnasium.envs.box2d.lunar_lander:heuristic"}
