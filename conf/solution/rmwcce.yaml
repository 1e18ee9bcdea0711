# As mss=rmwcce
defaults:
  - /mss/rmwcce@_here_
