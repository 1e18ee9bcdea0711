# Commuters choose the highway, a side road or the train: three equilibria of different welfare
_target_: psro_ro.games.congestion_game
players: 6 # commuters
noise: 0.1 # each payoff is off by up to this much
episodes: 100 # samples of each profile
reduce: null # deviation-preserving reduction to this many players
max_profiles: 1000 # past so many profiles of a player's opponents, they are sampled or reduced
