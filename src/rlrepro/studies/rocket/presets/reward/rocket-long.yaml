# @package _global_
# The league's reward, with pay for keeping boost and for play in the air. `time` outweighs what
# `keep_boost` pays on average, or the car would gain by putting off the goal that ends its game.
defaults: [rocket-league, _self_]
reward:
  terms:
    boost: {weight: 0.4}
    drill: {weight: 1}
    keep_boost: {weight: 0.025}
    time: {weight: 0.02}
    climb: {weight: 2}
    aerial_touch: {weight: 4}
