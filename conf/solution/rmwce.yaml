# As mss=rmwce
defaults:
  - /mss/rmwce@_here_
