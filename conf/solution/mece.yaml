# As mss=mece
defaults:
  - /mss/mece@_here_
