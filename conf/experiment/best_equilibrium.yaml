# @package _global_
# One run to a verified high-welfare equilibrium of bargaining, from searched menus
defaults:
  - override /game: bargaining

init: menus
iterations: 0
settle: 150 # needed only where the menus are no equilibrium, as with negative disagreement values
