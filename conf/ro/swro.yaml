# Own payoff traded against the others' total
_target_: psro_ro.objectives.social_welfare
