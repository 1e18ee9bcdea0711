# As mss=mgcce
defaults:
  - /mss/mgcce@_here_
