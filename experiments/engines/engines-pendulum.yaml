question: Do the fused engine's SAC and TD3 learn as Stable-Baselines3's own do?
notes: >-
  The engines draw their initial weights, actions and minibatches from different generators, so one
  seed gives two different runs. Most runs end near the best possible return, so the claims are about
  the area under the learning curve. The margin is under 5% of the way from random actions, at -1,230,
  to a good agent, at -150. The settings were chosen with the fused engine alone, on other seeds.
hypotheses:
  - claim: With SAC, the engines' areas under the learning curve are within 50 of each other.
    treatment: sac-fused
    control: sac-stock
    <<: &alike {metric: auc, expect: equivalent, margin: 50}
  - claim: With TD3, they are within 50 of each other.
    treatment: td3-fused
    control: td3-stock
    <<: *alike
seeds: {start: 500, first: 10, batch: 10, at_most: 40}
base:
  env: {id: Pendulum-v1, n_envs: 16}
  agent:
    algorithm: sac
    gamma: 0.95
    batch_size: 128
    tau: 0.05
    n_steps: 3
    learning_starts: 3200
    learning_rate: 3e-3
    policy_kwargs: {net_arch: [64, 64]}
  steps: 48_000
  checkpoint_every: 48_000
  evaluation: {episodes: 20, validation_episodes: 0}
arms:
  sac-fused:
    agent: {engine: fused}
  sac-stock:
    # The form of torch's Adam whose square roots do not depend on the CPU: see docs/engines.md.
    agent: &stock {engine: sb3, policy_kwargs: {optimizer_kwargs: {fused: true}}}
  td3-fused:
    agent: &td3 {engine: fused, algorithm: td3, action_noise: {kind: normal, sigma: 0.2}}
  td3-stock:
    agent: {<<: [*stock, *td3]}
