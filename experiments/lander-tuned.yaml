question: Given the same tuning, does PPO land better than A2C?
notes: >-
  Both start from RL Baselines3 Zoo's settings for the lander, and have the same three of them
  searched with the same budget. A run has about 200,000 steps, which is what Zoo gives A2C, and a
  fifth of what it gives PPO. The heuristic is Gymnasium's scripted lander, which does not learn.
  Agents train in the compiled lander, and are tested in Gymnasium's.
hypotheses:
  - {claim: Tuned PPO gets a higher return than tuned A2C., treatment: ppo, control: a2c}
seeds: {start: 500, first: 10, batch: 5, at_most: 20}
search: {trials: 12, seeds: 3}
base:
  env: {id: LunarLander-v3, simulator: compiled}
  normalize: {rewards: returns}
  steps: 196_608  # whole rollouts, whichever length wins
  checkpoint_every: 200_000
  evaluation: {episodes: 30, every: 200_000, validation_episodes: 20}
arms:
  ppo:
    use: {agent: zoo-ppo-lander}
    agent: {learning_rate: {schedule: linear, start: 3e-4, end: 0}}  # it decays, as A2C's does
    tune:
      agent.learning_rate.start: &rate {low: 2e-4, high: 2e-2, log: true}
      agent.gamma: &discount {low: 0.98, high: 0.9995}
      agent.n_steps: {choices: [32, 64, 128, 256, 512, 1024]}
  a2c:
    use: {agent: zoo-a2c-lander}
    tune:
      agent.learning_rate.start: *rate
      agent.gamma: *discount
      agent.n_steps: {choices: [4, 8, 16, 32, 64, 128]}
  heuristic:
    agent: {algorithm: scripted, policy: "gymnasium.envs.box2d.lunar_lander:heuristic"}
