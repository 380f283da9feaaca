# Several arms in one GIF, with frames of two kinds, and an even number of seeds and episodes.
seeds: 4
tracking: {wandb: disabled, tensorboard: false}
base:
  env: {id: "toy_envs:Walk-v0"}
  agent: {algorithm: random}
  steps: 32
  evaluation: {episodes: 4}
arms:
  random: {}
  drifting: {env: {kwargs: {drift: 0.2}}}
  scripted: {agent: {algorithm: scripted, policy: "toy_envs:toward_middle"}}
  fast-and-grey: {env: {wrappers: ["golden_stages:FastAndGrey"]}}
