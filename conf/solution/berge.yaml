# As mss=berge
defaults:
  - /mss/berge@_here_
