# Own payoff less the others' total
_target_: psro_ro.objectives.minimize_opponent
