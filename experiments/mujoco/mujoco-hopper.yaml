question: On Hopper, does SAC learn more than PPO from 30,000 steps?
notes: >-
  The budget is 3% of the usual million steps, so that the experiment takes minutes on one core. It
  shows the start of learning, and says nothing of which algorithm ends higher. Each arm's settings
  were tried once, on seed 100, and were not tuned. The targets were set below the validation returns
  of that trial. This is a second attempt, on unseen seeds, since five seeds left the first
  hypothesis open.
hypotheses:
  - claim: SAC's return is higher than PPO's.
    treatment: sac
    control: ppo
  - claim: PPO's return is higher than that of random actions.
    treatment: ppo
    control: random
targets:
  - {arm: sac, metric: return, at_least: 500}
  - {arm: ppo, metric: return, at_least: 200}
seeds: {start: 500, first: 10, batch: 10, at_most: 30}
base:
  env: {id: Hopper-v5}
  steps: 30_720
  evaluation: {episodes: 10, validation_episodes: 2}
arms:
  sac:
    agent:
      algorithm: sac
      learning_rate: 1e-3
      batch_size: 128
      learning_starts: 2000
      n_steps: 3
      policy_kwargs: {net_arch: [64, 64]}
    normalize: {observations: true}
  ppo:
    env: {n_envs: 4}
    agent: {algorithm: ppo, n_steps: 512, policy_kwargs: {log_std_init: -1}}
    normalize: {observations: true, rewards: returns}
  random: {agent: {algorithm: random}}
