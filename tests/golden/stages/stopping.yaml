# Each case is an experiment's own keys. Its `claim` is made of three pairs of arms, whose scores
# are drawn with these true differences. Nothing is trained.
differences: [0.1, 1.0, 2.0]
seeds: {first: 6, batch: 3, at_most: 15}
cases:
  typical: {}
  lower-by-a-margin: {claim: {expect: lower, margin: 0.3}, alpha: 0.1}
  equivalent: {claim: {expect: equivalent, margin: 1.5}}
  mean: {claim: {statistic: mean}}
  bounded: {claim: {bounds: [-1, 2]}, alpha: 0.2}
  iqm: {claim: {statistic: iqm}}
  probability: {claim: {statistic: probability_of_improvement}}
  missing-scores: {claim: {metric: info.sometimes}}
  items: {items: independent}
  items-in-time: {claim: {statistic: mean}, items: time}
  suite:
    tasks:
      pole: {reference: {low: 0, high: 2}}
      car: {env: {id: MountainCar-v0}, reference: {low: -1, high: 4}}
  second-attempt: {attempts: 2}
