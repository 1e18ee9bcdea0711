# Projected replicator dynamics, averaged over time
_target_: psro_ro.solvers.PRD
steps: 100000 # all are averaged
step_size: 0.001 # on the payoffs as they are
floor: 1.0e-6 # the least probability of each strategy
