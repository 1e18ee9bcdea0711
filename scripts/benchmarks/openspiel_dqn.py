"""OpenSpiel's DQN as the first player of its bargaining game, on one thread: the peer."""

import numpy as np
import torch
from open_spiel.python import rl_environment
from open_spiel.python.pytorch import dqn


def conceding_rule(pool, values, offers):
    """Accept a share worth 7, less 1 for each two offers made; else demand all that has worth."""
    if np.dot(values, np.subtract(pool, offers[-1])) >= 7 - len(offers) // 2:
        return "accept"
    return tuple(units * (value > 0) for units, value in zip(pool, values, strict=True))


class PeerDQN:
    def __init__(self, rule=conceding_rule):
        torch.set_num_threads(1)
        self.rule, self.env = rule, rl_environment.Environment("bargaining(discount=0.95)")
        self.env.seed(0)
        self.offers = [tuple(offer.quantities) for offer in self.env.game.all_offers()]
        sizes = self.env.observation_spec()["info_state"][0], self.env.action_spec()["num_actions"]
        options = {"learning_rate": 1e-3, "optimizer_str": "adam", "epsilon_decay_duration": 20_000}
        self.agent = dqn.DQN(0, *sizes, [128, 128], replay_buffer_capacity=100_000, **options)

    def train(self):
        self._play(self.env.reset(), evaluating=False)

    def value(self):
        """Of the greedy policy, over all instances."""
        returns = []
        for number in range(len(self.env.game.all_instances())):
            self.env.set_state(self.env.game.new_initial_state().child(number))
            returns.append(self._play(self.env.get_time_step(), evaluating=True))
        return np.mean(returns)

    def _play(self, step, evaluating):
        instance, made = self.env.get_state.instance(), []
        while not step.last():
            if step.current_player() == 0:
                action = int(self.agent.step(step, evaluating).action)
            else:
                move = self.rule(instance.pool, instance.values[1], made)
                action = len(self.offers) if move == "accept" else self.offers.index(move)
            made += self.offers[action : action + 1]
            step = self.env.step([action])
        self.agent.step(step, evaluating)
        return step.rewards[0]
