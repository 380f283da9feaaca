# Short runs that between them reach every branch of training and evaluation. Each arm is a golden.
seeds: [3]
tracking: {wandb: disabled, tensorboard: false}
base:
  env: {id: "toy_envs:Walk-v0", n_envs: 2}
  agent: {device: cpu, policy_kwargs: {net_arch: [8]}}
  steps: 320
  checkpoint_every: 64
  evaluation: {episodes: 4, every: 96, validation_episodes: 2}

arms:
  fused:
    agent: &fused {engine: fused, n_steps: 16, batch_size: 16, n_epochs: 2}
  fused-box:
    env: &box {kwargs: {actions: box}}
    agent: {<<: *fused, clip_range_vf: 0.2, policy_kwargs: {activation_fn: relu, log_std_init: -1}}
    evaluation: {deterministic: false}
  fused-multi:
    env: {id: "fused_envs:FusedEcho-v0", n_envs: 3, kwargs: {actions: multi}}
    agent:
      <<: *fused
      batch_size: 20
      policy_kwargs: {net_arch: {pi: [150, 9, 33], vf: [17]}, ortho_init: false}
    evaluation: {deterministic: false}
  fused-matrix:
    env: {id: "fused_envs:FusedEcho-v0", kwargs: {actions: matrix, shape: [2, 3], dtype: float64}}
    agent: {<<: *fused, normalize_advantage: false, policy_kwargs: {net_arch: []}}
  fused-tuple-shifted:
    env: {kwargs: {seen: tuple, actions: shifted}}
    agent: *fused
  fused-schedules:
    agent:
      <<: *fused
      learning_rate: {schedule: cosine, start: 3e-3, end: 1e-4, warmup: 50}
      clip_range: {schedule: linear, start: 0.3, end: 0.1}
      clip_range_vf: {schedule: linear, start: 0.5}
      ent_coef: {schedule: exponential, start: 0.02, decay: 0.7, floor: 0.002}
      gae_lambda: {schedule: adaptive}
  fused-target-kl:
    agent: {<<: *fused, learning_rate: 0.05, n_epochs: 6, target_kl: 0.005, max_grad_norm: 0.1}
  fused-lander:
    env: &lander {id: LunarLander-v3, n_envs: 16, max_episode_steps: 120}
    agent:
      {engine: fused, n_steps: 64, batch_size: 512, n_epochs: 3, policy_kwargs: {net_arch: [64, 64]}}
    normalize: &normalised {observations: true, rewards: returns}
    steps: 4096
    checkpoint_every: 2048
    evaluation: {every: 2048}
  fused-windy-lander:
    env: {<<: *lander, n_envs: 4, kwargs: {continuous: true, enable_wind: true}}
    agent: {<<: *fused, n_steps: 64, batch_size: 64, policy_kwargs: {net_arch: [256, 256]}}
    steps: 1024
    checkpoint_every: 512
    evaluation: {every: 512, env: {kwargs: {enable_wind: false}}}
  fused-cartpole:
    env: {id: CartPole-v1, n_envs: 8}
    agent: {<<: *fused, n_steps: 32, batch_size: 256, policy_kwargs: {net_arch: [64, 64]}}
    steps: 4096
    checkpoint_every: 2048
    evaluation: {every: 2048, threshold: 15, episodes: 20}
  fused-shaped:
    agent: *fused
    reward:
      scale: 0.5
      environment: 2
      terms:
        calm: {weight: 0.2, multipliers: {distance: 1.5}}
        moved: {function: "toy_envs:progress_made", ramp: {start: 50, end: 250}}
  fused-scaled: {agent: *fused, reward: {scale: 0.1}}
  fused-curriculum:
    agent: *fused
    curriculum:
      - {name: still, until: {return: {at_least: -100}, distance: {at_most: 9}}, window: 3}
      - {name: drifting, kwargs: {drift: 0.05}, max_steps: 80}
      - {name: last, options: {level: 2}}
  fused-self-play:
    env: {wrappers: ["golden_parts:AgainstSnapshot"]}
    agent: *fused
    curriculum: [{name: duel, self_play: true}]
  fused-episodes:
    agent: {<<: *fused, learning_rate: {schedule: linear, start: 3e-3}}
    steps: null
    episodes: 15
    checkpoint_every: null
    snapshots: true
    evaluation: {every: null, every_episodes: 4, model: best}
  fused-numbered:
    env: {id: "toy_envs:Counter-v0", numbered: true, options: {level: 3}}
    agent: *fused
    evaluation: {validation_env: {kwargs: {pay: 2}}, env: {kwargs: {length: 4}}}
  fused-processes: {env: {n_envs: 3, processes: 1}, agent: *fused}
  fused-stopped: {agent: *fused, stop: {at_least: -100}}
  fused-diverged:
    env: *box
    agent: {<<: *fused, learning_rate: 1e30}
  fused-resumed:
    env: {wrappers: [{wrapper: "golden_parts:FailsOnce", kwargs: {mark: fused}}]}
    agent: {<<: *fused, learning_rate: &cosine {schedule: cosine, start: 3e-3, warmup: 50}}
    <<: &stateful
      normalize: {observations: true, rewards: window, window: 50}
      reward: {terms: {calm: {weight: 0.2, ramp: {start: 50, end: 250}}}}
      curriculum:
        - {name: still, max_steps: 120}
        - {name: drifting, kwargs: {drift: 0.05}, weights: {calm: 0.1}}
  fused-resumed-own-state:
    env:
      id: "toy_envs:SavingWalk-v0"
      wrappers: [{wrapper: "golden_parts:FailsOnce", kwargs: {mark: own}}]
    agent: *fused

  ppo:
    agent: &ppo {engine: sb3, n_steps: 16, batch_size: 16, n_epochs: 2}
    normalize: *normalised
  ppo-schedules:
    agent:
      <<: *ppo
      learning_rate: *cosine
      clip_range: {schedule: linear, start: 0.3}
      ent_coef: {schedule: exponential, start: 0.02, decay: 0.7}
      gae_lambda: {schedule: adaptive}
    evaluation: {deterministic: false}
  ppo-dict: {env: {kwargs: {seen: dict}}, agent: *ppo, normalize: *normalised}
  ppo-image:
    env: {kwargs: {seen: image}}
    agent: {<<: *ppo, policy_kwargs: {features_extractor_kwargs: {features_dim: 8}}}
    steps: 128
  ppo-binary: {env: {kwargs: {actions: binary}}, agent: *ppo}
  ppo-sde: {env: *box, agent: {<<: *ppo, use_sde: true, sde_sample_freq: 4}}
  ppo-mixed-precision: {agent: {<<: *ppo, mixed_precision: true}}
  ppo-callback:
    agent: {<<: *ppo, callbacks: [{callback: "toy_callbacks:Tally", kwargs: {stop_after: 200}}]}
  a2c: {agent: {algorithm: a2c, engine: sb3}}
  a2c-subclass: {agent: {algorithm: "toy_callbacks:CountingA2C"}}
  masked: {agent: {algorithm: "sb3_contrib:MaskablePPO", n_steps: 16, batch_size: 16, n_epochs: 2}}
  recurrent:
    agent:
      algorithm: "sb3_contrib:RecurrentPPO"
      n_steps: 16
      n_epochs: 1
      policy_kwargs: {lstm_hidden_size: 8}
    steps: 128
  dqn:
    agent:
      <<: &replay {engine: sb3, batch_size: 8, learning_starts: 20, train_freq: 4}
      algorithm: dqn
      target_update_interval: 20
      n_steps: 3
    normalize: *normalised
  sac: {env: *box, agent: {<<: *replay, algorithm: sac}}
  td3:
    env: *box
    agent: {<<: *replay, algorithm: td3, action_noise: {kind: ornstein-uhlenbeck}}
  sac-resumed:
    env: {<<: *box, wrappers: [{wrapper: "golden_parts:FailsOnce", kwargs: {mark: sac}}]}
    agent:
      <<: *replay
      algorithm: sac
      ent_coef: {schedule: linear, start: 0.2}
      action_noise: {kind: normal}
    <<: *stateful

  random: {agent: {algorithm: random}}
  scripted: {agent: {algorithm: scripted, policy: "toy_envs:toward_middle"}}
