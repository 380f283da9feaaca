question: Does a curriculum of rising wind beat training in full wind from the start?
notes: >-
  Both arms are validated and tested in Gymnasium's default wind (power 15, turbulence 1.5). A stage
  ends when its last 50 episodes average 150, or after 80,000 steps.
hypotheses:
  - claim: Tested in full wind, the curriculum gives a higher return than none.
    treatment: curriculum
    control: none
    expect: higher
base:
  use: {agent: ppo-lander}
  env: {id: LunarLander-v3, kwargs: {enable_wind: true}}
  steps: 400_000
  checkpoint_every: 50_000
  evaluation: {episodes: 100, every: 50_000}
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
