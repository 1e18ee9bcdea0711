# Three-player Kuhn poker, under a name that a sweep over games can use
defaults:
  - kuhn_poker
  - _self_

players: 3
