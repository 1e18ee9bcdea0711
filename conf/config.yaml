defaults:
  - _self_
  - oracle: exact # before game, which may name a learner in its place
  - game: bargaining
  - algorithm: psro
  - mss: nash
  - ro: original
  - solution: auto
  - anneal: none
  - best: none
  - experiment: null
  - override hydra/sweeper: resumable
  - override hydra/launcher: joblib
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

alpha: 0.8 # the weight of own payoff in the objective, or a list with one for each player
iterations: 20 # of the loop; 0 only solves and evaluates the first population
until_regret: null # end once exact regret, or else its upper confidence bound, is under this
settle: 0 # up to this many further own-payoff iterations, to reach a true equilibrium
seed: 0 # the same settings and seed give the same results
init: default # the first population; or random; in tables all, [4,4] or names; in bargaining menus
responses: auto # cce, or for each recommendation ce (the best joins) or ce_all; auto follows mss
threads: auto # auto shares out the cores; the number never changes a result
cluster: null # the address of a Dask scheduler to simulate and train on, as tcp://HOST:PORT
ro:
  over: auto # expected or episode; auto is episode in sequential games, expected in tables
  baseline: auto # npro measures gains from it; auto is each player's lowest payoff, at most 0
  linear: auto # true declares that an objective of your own is linear in the payoffs
player_ro: {} # one player's own objective, as in +ro@player_ro.1=swro
evaluate:
  concepts: [max, nash, uniform, mwcce, mgcce] # the welfare figures to compute
  regret: true # the solution's regret in the full game
  every: 1 # evaluate every so many iterations, and always the last
  learned: false # also show how much of an exact regret a learner finds
game: # beside its own settings, for a simulator
  samples: null # the folder of a store of samples that runs share; null is the run's own
  samples_budget: null # with until_regret, sample adaptively, up to so many episodes in all
wandb:
  mode: auto # online, offline or disabled; auto is wandb's own mode, and offline with no login
  project: null # null is wandb's own setting, such as WANDB_PROJECT, or else psro_ro
  entity: null # null is wandb's own setting, or else your login's
  timeout: 5 # seconds to wait for the server before logging offline

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}-sweep
    subdir: auto # named after the job's settings
  output_subdir: null # a folder that is refused must stay untouched
  job:
    chdir: false
