# As mss=alpharank
defaults:
  - /mss/alpharank@_here_
