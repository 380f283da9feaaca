question: Does the boat need to see its own speed?
hypotheses:
  - claim: With a speedometer the boat earns a higher return than without.
    metric: return
    treatment: speedometer
    control: position-only
    expect: higher
targets:
  - {arm: speedometer, metric: success_rate, at_least: 0.9}
seeds: 5
base:
  env: {id: "docking:Docking-v0", n_envs: 8}  # Docking-v0, which docking.py registers
  agent:  # Stable-Baselines3's own names
    algorithm: ppo
    n_steps: 128
    batch_size: 256
    learning_rate: {schedule: linear, start: 3e-3, end: 0}
    gamma: 0.95
  steps: 30_000
  evaluation: {episodes: 20, validation_episodes: 3}
varies: [env.kwargs.speedometer]  # the one way in which the arms' environments may differ
arms:
  speedometer: {env: {kwargs: {speedometer: true}}}
  position-only: {env: {kwargs: {speedometer: false}}}
