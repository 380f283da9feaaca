experiments:
  - rocket-league

# Options of the study's own stage: `python -m rlrepro.studies.rocket tournament --help`.
tournament:
  checkpoints: 3
  kickoffs: 2
  final-kickoffs: 10
  seconds: 60
  overtime: 30

defaults:
  alpha: 0.05
  libraries: [rocketsim]
  tracking:
    wandb: offline
  base:
    # Tuned with seed 100, against the aimer and between the tuning runs themselves.
    use: {reward: rocket-league}
    env: {id: "rlrepro.studies.rocket.league:Rocket-v1", n_envs: 16}
    agent:
      algorithm: ppo
      n_epochs: 5
      gamma: 0.99
      gae_lambda: 0.9
      learning_rate: {schedule: cosine, start: 8e-4, end: 5e-5, warmup: 30_000}
      ent_coef: {schedule: linear, start: 0.01, end: 0.002}
      policy_kwargs: {net_arch: [128, 128], activation_fn: relu}
    normalize: {rewards: returns}
