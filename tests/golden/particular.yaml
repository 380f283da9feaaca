# The behaviour versions that only some arms have, and small pictures. Each arm is a golden.
seeds: [3]
tracking: {wandb: disabled, tensorboard: false}
base:
  env: {id: "toy_envs:Walk-v0", n_envs: 2}
  agent: {engine: fused, device: cpu, policy_kwargs: {net_arch: [8]}}
  steps: 192
  checkpoint_every: 64
  evaluation: {episodes: 4, every: 96, validation_episodes: 2}

arms:
  arguments:
    env:
      id: "meddling_parts:Piecework-v0"
      kwargs: {terms: {wage: 4}}
      options: {extras: {bonus: 2}}
    agent: &ppo {n_steps: 16, batch_size: 16, n_epochs: 2}
  small-picture:
    env: {id: "meddling_parts:Board-v0", kwargs: {parts: [image, direction]}}
    agent: *ppo
  steering-resumed:
    env: {wrappers: [{wrapper: "golden_parts:FailsOnce", kwargs: {mark: steering, at: 80}}]}
    agent:
      <<: *ppo
      engine: sb3
      callbacks:
        - callback: "meddling_parts:Steering"
          kwargs: {values: {lr_schedule: 0.01, ent_coef: 0.1}, at: 40}
  targets:
    env: &box {kwargs: {actions: box}}
    agent: &sac {algorithm: sac, batch_size: 8, learning_starts: 20, target_update_interval: 3}
  targets-stock: {env: *box, agent: {<<: *sac, engine: sb3, train_freq: 4, gradient_steps: 2}}
  targets-compiled:
    env: {id: Pendulum-v1, simulator: compiled, n_envs: 1}
    agent: *sac
    steps: 3000
    checkpoint_every: null
    evaluation: {every: 3000}
  epsilon-stock:
    agent: {algorithm: dqn, engine: sb3, learning_starts: 20, exploration_final_eps: 0.5}
    evaluation: {deterministic: false}
