# As mss=random_joint
defaults:
  - /mss/random_joint@_here_
