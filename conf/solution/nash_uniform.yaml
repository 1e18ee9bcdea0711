# As mss=nash_uniform
defaults:
  - /mss/nash_uniform@_here_
