# Own payoff less its distance from the others' payoffs
_target_: psro_ro.objectives.social_equity
