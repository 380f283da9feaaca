# Another program as an arm, scored by its own logs.
seeds: [3]
tracking: {wandb: disabled, tensorboard: false}
base:
  env: {id: "toy_envs:Walk-v0"}
  steps: 1600

arms:
  own-score:
    agent:
      algorithm: command
      command: [python, -m, golden_trainer, "{folder}", "{seed}", "{steps}"]
