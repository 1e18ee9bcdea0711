# Replicator dynamics from uniform, stopped at a regret threshold
_target_: psro_ro.solvers.RRD
regret_threshold: 0.2 # summed over players in the empirical game, in payoff units
step_size: 0.01 # on payoffs scaled to a range of 1
max_steps: 100000 # after these, the iterate of least regret is used and flagged
