# A defender against an attacker on a random graph or a JSON file, with learned responses
defaults:
  - override /oracle@_global_.oracle: dqn # no exact responses exist

_target_: psro_ro.games.attack_graph_game
path: null # a graph in the field's JSON format, in place of a random one
nodes: 100 # of the random graph
edges: null # null is three for each node
goals: null # the fewest goals; null is 16% of the nodes. Every leaf is a goal in any case
and_share: 0.0 # the chance that a node with parents is an AND node
seed: 0 # of the random graph; the run's own seed does not change the graph
horizon: 10 # steps in an episode
discount: 0.9 # step t, counted from 0, is weighted by discount^t
episodes: 512 # sampled for each payoff cell
