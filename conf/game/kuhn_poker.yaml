# Kuhn poker for two or more players, from OpenSpiel
_target_: psro_ro.games.openspiel_game
name: kuhn_poker
players: 2 # exact with up to 6
params: null # further OpenSpiel parameters
episodes: 512 # sampled for each cell, if the game has no exact tree
