"""Trained networks as plain arrays, so that playing one needs no torch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from psro_ro.support.arrays import Arrays, Bools, Float32s, Ints
from psro_ro.support.compiled import inlined, kernel
from psro_ro.support.display import counted, described, listed
from psro_ro.support.errors import InputError


class Spaces(NamedTuple):
    """What one player sees and does.

    An observation is `features` numbers about the state, then `traits` blocks of `actions` numbers:
    what the rules say about each action, such as its cost. A network reads the features, and gives
    the state's value, a weight for each trait, and a number for each action. An action's score is
    that number plus its weighted traits, so what is learned of one action carries over to others.
    """

    features: int
    actions: int
    traits: int = 0
    sets: bool = False
    """Whether a move is any set of the legal actions, instead of exactly one."""
    indexed: bool = False
    """Whether features are one-hot, and an observation is just `[index]`, an integer."""

    @property
    def width(self) -> int:
        return 1 if self.indexed else self.features + self.traits * self.actions

    @property
    def outputs(self) -> int:
        return 1 + self.traits + self.actions

    @property
    def exploration_scale(self) -> float:
        """Scales each action's exploration down where the noise of a set's elements adds up."""
        return float(self.actions**-0.5) if self.sets else 1.0


class Network(NamedTuple):
    """A multilayer perceptron with ReLU between its layers."""

    sizes: Ints
    """The features, the width of each hidden layer, and the outputs."""
    parameters: Float32s
    """Layer by layer: the weights `[inputs, outputs]`, then the biases."""

    def __repr__(self) -> str:
        layers = listed(self.sizes.tolist(), " x ")
        return described(self, f"layers {layers}", counted(len(self.parameters), "parameter"))

    @classmethod
    def random(cls, spaces: Spaces, hidden: Sequence[int], rng: np.random.Generator) -> Self:
        """He initialisation, with a last layer so small that no action starts out preferred."""
        sizes = [spaces.features, *hidden, spaces.outputs]
        spreads = [np.sqrt(2 / inputs) for inputs in sizes[:-1]]
        if spaces.indexed:
            spreads[0] = 0.3
        spreads[-1] *= 0.01
        parts = []
        for (inputs, outputs), spread in zip(pairwise(sizes), spreads, strict=True):
            parts += [rng.normal(0, spread, inputs * outputs), np.zeros(outputs)]
        return cls(np.array(sizes), np.concatenate(parts, dtype=np.float32))

    def softened(self) -> Self:
        """The same greedy policy with smaller scores, so that training explores around it again."""
        inputs, outputs = self.sizes[-2:]
        parameters = self.parameters.copy()
        parameters[-(inputs + 1) * outputs :] /= 4
        return self._replace(parameters=parameters)

    def encode(self) -> Arrays:
        return {"network_sizes": self.sizes, "network_parameters": self.parameters}

    @classmethod
    def decode(cls, arrays: Arrays, spaces: Spaces) -> Self:
        """The network among `arrays`, checked since kernels trust its sizes."""
        sizes = arrays["network_sizes"].astype(np.int64).ravel()
        parameters = arrays["network_parameters"].astype(np.float32)
        if (
            len(sizes) < 2
            or sizes.min() < 1
            or (sizes[0], sizes[-1]) != (spaces.features, spaces.outputs)
            or parameters.shape != ((sizes[:-1] + 1) @ sizes[1:],)
        ):
            raise InputError(f"a stored network of sizes {sizes.tolist()} does not fit this game")
        return cls(sizes, parameters)


class Ensemble:
    """Networks of any sizes side by side: one call scores each row with a network of its own."""

    def __init__(self, networks: Sequence[Network], spaces: Spaces) -> None:
        self._spaces = spaces
        depth = max((len(network.sizes) for network in networks), default=1)
        self._sizes = np.zeros((len(networks), depth), dtype=np.int64)
        for row, network in zip(self._sizes, networks, strict=True):
            row[: len(network.sizes)] = network.sizes
        parameters = [np.empty(0, np.float32), *(network.parameters for network in networks)]
        self._starts = np.cumsum([len(part) for part in parameters])
        self._parameters = np.concatenate(parameters)

    def scores(self, members: Ints, observations: Float32s | Ints) -> Float32s:
        """`[row, action]` by network `members[row]`. No row's result depends on another row."""
        spaces = self._spaces
        scores = np.empty((len(members), spaces.actions), dtype=np.float32)
        if len(members):
            rows = np.ascontiguousarray(observations, dtype=np.float32)
            stack = self._parameters, self._starts, self._sizes
            _score(*stack, spaces.traits, spaces.indexed, members.astype(np.int64), rows, scores)
        return scores

    def choose(self, members: Ints, observations: Float32s | Ints, legal: Bools) -> Bools:
        """The greedy move of each row."""
        return greedy(self.scores(members, observations), legal, self._spaces.sets)


def greedy(scores: Float32s, legal: Bools, sets: bool) -> Bools:
    """`[row, action]`: the best legal action, or with `sets` all those of positive score."""
    if sets:
        return legal & (scores > 0)
    # Not -inf, which an illegal action could tie with.
    finite = np.fmax(scores, np.finfo(np.float32).min)
    choices = np.zeros_like(legal)
    choices[np.arange(len(legal)), np.where(legal, finite, -np.inf).argmax(axis=1)] = True
    return choices


@kernel
def _score(
    parameters: Float32s,
    starts: Ints,
    sizes: Ints,
    traits: int,
    indexed: bool,
    members: Ints,
    observations: Float32s,
    scores: Float32s,
) -> None:
    """The forward pass of each row, skipping the inputs and hidden units that are zero."""
    widest, actions = int(sizes.max()), scores.shape[1]
    units = np.empty(widest + 3, dtype=np.int64)
    values = np.empty(widest + 3, dtype=np.float32)
    sums = np.empty(widest, dtype=np.float32)
    for row in range(len(members)):
        layers, start = sizes[members[row]], starts[members[row]]
        if indexed:
            units[0], values[0], count = int(observations[row, 0]), 1.0, 1
        else:
            count = _list_nonzero(observations[row], layers[0], False, units, values)
        for layer in range(1, len(layers)):
            inputs, outputs = layers[layer - 1], layers[layer]
            if outputs == 0:  # a shallower network's sizes are padded
                break
            if layer > 1:
                count = _list_nonzero(sums, inputs, True, units, values)
            _apply_layer(parameters[start:], inputs, outputs, units, values, count, sums)
            start += (inputs + 1) * outputs
        out, base = scores[row], sums[1 + traits :]
        for action in range(actions):
            out[action] = base[action]
        for trait in range(traits):
            weight, block = sums[1 + trait], observations[row, layers[0] + trait * actions :]
            for action in range(actions):
                out[action] += weight * block[action]


@inlined
def _list_nonzero(layer: Float32s, size: int, rectify: bool, units: Ints, values: Float32s) -> int:
    """List the units that are not zero, which are few, and count them. It has no branch."""
    count = 0
    for unit in range(size):
        units[count], values[count] = unit, layer[unit]
        count += layer[unit] > 0 if rectify else layer[unit] != 0
    return count


@inlined
def _apply_layer(
    layer: Float32s,
    inputs: int,
    outputs: int,
    units: Ints,
    values: Float32s,
    count: int,
    sums: Float32s,
) -> None:
    biases = layer[inputs * outputs :]
    for output in range(outputs):
        sums[output] = biases[output]
    # Four units at a time, padded with zeros, which saves most loads and stores of `sums`.
    for spare in range(count, count + 3):
        units[spare], values[spare] = 0, 0.0
    for k in range(0, count, 4):
        a, b = layer[units[k] * outputs :], layer[units[k + 1] * outputs :]
        c, d = layer[units[k + 2] * outputs :], layer[units[k + 3] * outputs :]
        p, q, r, s = values[k], values[k + 1], values[k + 2], values[k + 3]
        for output in range(outputs):
            sums[output] += (p * a[output] + q * b[output]) + (r * c[output] + s * d[output])
