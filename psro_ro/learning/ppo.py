"""Proximal policy optimisation (Schulman et al. 2017), with generalised advantage estimates."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from psro_ro.games.simulator import Recipe
from psro_ro.learning.exploration import action_probabilities
from psro_ro.learning.model import Model
from psro_ro.learning.rollout import Rollout
from psro_ro.learning.training import Agent, Algorithm
from psro_ro.support.arrays import Bools, Float32s, Floats
from psro_ro.support.settings import NonNegative, Positive, PositiveCount, settings

MASKED_LOGIT = -1e4
"""Of an illegal action. Its probability is zero, and it is finite so that the entropy is too."""


@settings
class PPO(Algorithm):
    """Scores are logits: of one softmax, or of one Bernoulli choice for each element of a set."""

    epochs: PositiveCount = 1
    """Passes over each batch of decisions."""
    clip: Positive = 0.2
    """How far from 1 the ratio of a new probability to the old one still earns a gain."""
    entropy: NonNegative = 0.05
    """The weight of the entropy bonus. It falls to zero, since the greedy policy is returned."""
    value_weight: Positive = 0.5

    def agent(self, model: Model, recipe: Recipe, rng: np.random.Generator) -> Agent["PPO"]:
        return _Agent(self, model, recipe, rng)


class _Agent(Agent[PPO]):
    def policy(self, scores: Float32s, legal: Bools, remaining: float) -> Float32s:
        return action_probabilities(scores, legal, self.model.spaces.sets)

    def learn(self, rollout: Rollout, rewards: Floats, remaining: float) -> None:
        options, values = self.options, rollout.values
        advantages = rollout.advantages(rewards, values, values, self.recipe.trace)
        batches = max(1, round(len(rewards) / options.batch_size))
        for _ in range(options.epochs):
            for rows in np.array_split(self.rng.permutation(len(rewards)), batches):
                batch = Rollout._make(column.take(rows, axis=0) for column in rollout)
                loss = self._loss(batch, self.model.tensor(advantages[rows]), remaining)
                self.model.gradient_step(loss, self.recipe.learning_rate * remaining)

    def _loss(self, batch: Rollout, advantages: Tensor, remaining: float) -> Tensor:
        options, tensor = self.options, self.model.tensor
        values, logits = self.model(batch.observations)
        value_error = (values - tensor(batch.values) - advantages).square().sum()
        terms = self._bernoulli_terms if self.model.spaces.sets else self._categorical_terms
        ratios, advantages, entropy = terms(batch, logits, advantages)
        clipped = ratios.clamp(1 - options.clip, 1 + options.clip)
        surrogate = torch.minimum(ratios * advantages, clipped * advantages).sum()
        bonus = options.entropy * remaining * entropy * self.model.spaces.exploration_scale
        return (options.value_weight * value_error - surrogate - bonus) / len(values)

    def _categorical_terms(
        self, batch: Rollout, logits: Tensor, advantages: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The probability ratio and the advantage of each decision, and the total entropy."""
        tensor = self.model.tensor
        mask = tensor(~batch.legal * np.float32(MASKED_LOGIT))
        new, old = ((each + mask).log_softmax(dim=1) for each in (logits, tensor(batch.scores)))
        chosen = tensor(batch.choices.argmax(axis=1)[:, None])
        ratios = (new.gather(1, chosen) - old.gather(1, chosen)).exp().squeeze(1)
        return ratios, advantages, -((logits + mask).softmax(dim=1) * new).sum()

    def _bernoulli_terms(
        self, batch: Rollout, logits: Tensor, advantages: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The same for each legal element: a whole set's ratio would nearly always be clipped."""
        tensor, legal = self.model.tensor, np.flatnonzero(batch.legal)
        signs = batch.choices.take(legal) * np.float32(2) - 1
        new = logits.reshape(-1).index_select(0, tensor(legal)) * tensor(signs)
        log_probs = logsigmoid(new)
        ratios = (log_probs - logsigmoid(tensor(batch.scores.take(legal) * signs))).exp()
        entropy = ((1 - log_probs.exp()) * new - log_probs).sum()
        return ratios, advantages.index_select(0, tensor(legal // logits.shape[1])), entropy
