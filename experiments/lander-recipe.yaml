question: Does our PPO recipe land better than RL Baselines3 Zoo's after 400,000 steps?
notes: >-
  Zoo's recipe was tuned for 1M steps, so this compares the two at a short budget, and not at their
  best. Ours was tuned for this budget, on other seeds. The heuristic is Gymnasium's scripted lander,
  which does not learn. Agents train in the compiled lander, and are tested in Gymnasium's.
hypotheses:
  - claim: At 400,000 steps, our recipe gives a higher return than Zoo's.
    metric: return
    treatment: recipe
    control: zoo
    expect: higher
targets:
  - {arm: recipe, metric: return, at_least: 275}
seeds: {start: 500, first: 20, batch: 10, at_most: 40}
base:
  env: {id: LunarLander-v3, simulator: compiled}
  steps: 400_000
  checkpoint_every: 200_000
  evaluation: {episodes: 50, every: 100_000}
arms:
  recipe:
    use: {agent: ppo-lander}
  zoo:
    use: {agent: zoo-ppo-lander}
  heuristic:
    agent: {algorithm: scripted, policy: "gymnasium.envs.box2d.lunar_lander:heuristic"}
