# A first-price auction among interchangeable bidders, who each bid a share of their value
defaults:
  - override /oracle@_global_.oracle: search # the shares are a continuum

_target_: psro_ro.games.sealed_bid_game
players: 3 # bidders
shares: null # a list of the shares that may be bid, for oracle=exact; null is any from 0 to 1
values: null # of each bidder, averaged in one episode; null is ten for each player
episodes: 20 # simulated for each profile
reduce: null # solve the deviation-preserving reduction to so many players
max_profiles: 1000 # past so many profiles of opponents, they are sampled and subgames are reduced
