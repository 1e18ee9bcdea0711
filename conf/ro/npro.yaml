# Own payoff traded against the Nash product
_target_: psro_ro.objectives.nash_product
