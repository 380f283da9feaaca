question: >-
  In short runs, do the long run's rewards make the agent keep its boost and meet the ball in the air,
  and does its wider network pay?
notes: >-
  This chooses the recipe of rocket-keeper, by a rule that is set beforehand. If the recipe's mean goal
  difference is over one goal below that of `unpaid`, the weights of keep_boost and climb are cut by a
  third. Otherwise a reward whose hypothesis is not supported is raised by a third. The wide network
  stays unless its hypothesis is refuted, since a far longer run has more use for it. The arm `unpaid`
  lacks both rewards, so each hypothesis is about the two together. All arms have the same starts. The
  test is whole games against the veteran, the policy of release 0.2.0, and no game has the keeper.
hypotheses:
  - claim: With the rewards, the agent is without boost for over 10 points less of the time.
    metric: info.no_boost
    treatment: recipe
    control: unpaid
    expect: lower
    margin: 0.1
  - claim: With the rewards, the agent touches more high balls in the air.
    metric: info.aerial_touches
    treatment: recipe
    control: unpaid
  - claim: With two layers of 256 in place of 128, the agent does better against the veteran.
    metric: info.margin_veteran
    treatment: recipe
    control: narrow
seeds: {start: 800, first: 6, at_most: 6}
base:
  use: {agent: ppo-rocket-long, reward: rocket-long, curriculum: rocket-long}
  env: {id: "rlrepro.studies.rocket.league:Rocket-v1"}
  agent: {n_steps: 128}  # a quarter of the long run's, or it would have only 74 updates
  steps: 1_500_000
  checkpoint_every: 200_000
  evaluation:
    validation_episodes: 0
    episodes: 50
    env:
      options:
        fixtures:
          - {rival: veteran, start: kickoff, seconds: 60, first_goal: false}
arms:
  recipe: {}
  unpaid:
    reward:
      terms:
        keep_boost: {weight: 0}
        climb: {weight: 0}
        aerial_touch: {weight: 0}
        time: {weight: 0.005}  # with nothing to outweigh
  narrow:
    agent: {policy_kwargs: {net_arch: [128, 128]}}
report:
  film: margin_veteran
  sections:
    - rlrepro.studies.rocket.sections.drills:ordinary_play
    - rlrepro.studies.rocket.sections.learning:reward_terms
