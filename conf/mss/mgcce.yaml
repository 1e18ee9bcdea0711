# The coarse correlated equilibrium of maximum Gini impurity
_target_: psro_ro.solvers.MGCCE
epsilon: 0.0 # the most that a deviation may gain, in payoff units; or least, the least feasible
