# A seeded random payoff table
_target_: psro_ro.games.random_table_game
structure: general # or zero_sum, or potential
players: 2 # the table has an axis for each
strategies: 10 # of each player
seed: 0 # of the table; the run's own seed does not change it
