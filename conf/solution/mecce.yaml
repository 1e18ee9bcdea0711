# As mss=mecce
defaults:
  - /mss/mecce@_here_
