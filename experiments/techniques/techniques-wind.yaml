question: Does a curriculum of rising wind beat training in full wind from the start?
notes: >-
  Both arms are validated and tested in Gymnasium's default wind (power 15, turbulence 1.5). A stage
  ends when its last 50 episodes average 150, or after 80,000 steps. This is a second attempt, on
  unseen seeds, since the first was inconclusive with 10.
hypotheses:
  - claim: Tested in full wind, the curriculum scores over 20 points more than none.
    treatment: curriculum
    control: none
    expect: higher
    margin: 20
seeds: {start: 500, first: 20, batch: 20, at_most: 80}
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3, simulator: compiled, kwargs: {enable_wind: true}}
  steps: 400_000
  checkpoint_every: 200_000
  evaluation: {episodes: 50, every: 100_000}
arms:
  curriculum:
    curriculum:
      - name: calm
        kwargs: {enable_wind: false}
        <<: &ending {until: {return: {at_least: 150}}, window: 50, max_steps: 80_000}
      - name: light
        kwargs: {wind_power: 5, turbulence_power: 0.5}
        <<: *ending
      - name: strong
        kwargs: {wind_power: 10, turbulence_power: 1}
        <<: *ending
      - name: full
  none: {}
