# Own payoff, as in standard PSRO
_target_: psro_ro.objectives.original
