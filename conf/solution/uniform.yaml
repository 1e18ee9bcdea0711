# As mss=uniform
defaults:
  - /mss/uniform@_here_
