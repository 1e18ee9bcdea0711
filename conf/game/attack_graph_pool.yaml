# The payoff table of a pool of learned attack-graph strategies, built once and cached
_target_: psro_ro.pool.pool_game
path: null # any payoff table instead, such as the one that python -m psro_ro.pool saves
size: 40 # strategies for each player
steps: 150000 # decisions in the longest training
seed: 0 # of the pool; the run's own seed does not change it
