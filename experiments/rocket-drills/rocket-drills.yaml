question: >-
  From unseen starts that suit a mechanic, does an agent with the scripted mechanics do better than
  one with only the plain moves?
notes: >-
  Each metric is goals scored minus goals conceded per drill, against the aimer. The arms share the
  starts, the network and the budget. Training pays for a drill's own mechanic, which only one arm
  has, but no score does. The drills were built so that the mechanics can pay, and the recipe was
  tuned with the mechanics. So the study says nothing of ordinary play, nor of what the plain moves
  could learn from longer training. This is a second attempt, on unseen seeds, since five seeds
  left the first two hypotheses open.
hypotheses:
  - claim: With the mechanics, the agent stops more breakaways.
    metric: info.drill_bump
    treatment: mechanics
    control: moves
  - claim: With the mechanics, the agent scores more from a dribble.
    metric: info.drill_flick
    treatment: mechanics
    control: moves
  - claim: With the mechanics, the agent saves more lobs.
    metric: info.drill_aerial_save
    treatment: mechanics
    control: moves
  - claim: With the mechanics, the agent scores more from beside a wall.
    metric: info.drill_wall_shot
    treatment: mechanics
    control: moves
  - claim: With the mechanics, the agent scores more after a tumble.
    metric: info.drill_recovery
    treatment: mechanics
    control: moves
seeds: {start: 500, first: 10, batch: 5, at_most: 15}
base:
  use: {agent: ppo-rocket, reward: rocket-league}
  env: {id: "rlrepro.studies.rocket.league:Rocket-v1", n_envs: 16}
  agent: {n_steps: 128, batch_size: 256}
  steps: 1_000_000
  curriculum:
    - name: ball-chasing
      options:
        fixtures:
          - {start: behind_ball, seconds: 10}
          - {start: anywhere}
      until: {return: {at_least: 0.7}}
      window: 200
      max_steps: 500_000
    - name: drills
      options:
        fixtures:
          - {rival: aimer, start: anywhere}
          - &bump {rival: aimer, start: bump, seconds: 4}
          - &flick {rival: aimer, start: flick, seconds: 4}
          - &aerial_save {rival: aimer, start: aerial_save, seconds: 3}
          - &wall_shot {rival: aimer, start: wall_shot, seconds: 5}
          - &recovery {rival: aimer, start: recovery, seconds: 4}
  evaluation:
    validation_episodes: 0
    episodes: 250
    env:
      options:
        fixtures: [*bump, *flick, *aerial_save, *wall_shot, *recovery]
arms:
  mechanics: {}
  moves:
    env: {kwargs: {mechanics: false}}
report:
  film: drill_flick
  sections:
    - rlrepro.studies.rocket.sections.drills:drills
    - rlrepro.studies.rocket.sections.drills:ordinary_play
    - rlrepro.studies.rocket.sections.drills:scenarios
