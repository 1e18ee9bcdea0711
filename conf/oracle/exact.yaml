# The pure strategy that maximises the objective
_target_: psro_ro.oracles.Exact
off_path: lenient # or firm; in bargaining, what to do after an offer that the target never makes
ties: auto # bargaining: larger or smaller demand; game trees: random, random_careful, random_cooperative or first; large ones: careful or first
weightings: 32 # the most responses tried for a non-linear objective with ro.over=expected
