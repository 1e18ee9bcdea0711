"""Where the marks of the page's drawings go. The template turns them into SVG."""

import math
from collections.abc import Mapping
from graphlib import TopologicalSorter
from statistics import fmean
from typing import Any, NamedTuple

from psro_ro.behaviour import words
from psro_ro.behaviour.sheets import Traffic

STEP, ROW, MARGIN = 34, 50, 18
"""The distance between neighbouring nodes, between rows, and to the edge."""
NARROWEST = 10
"""The nodes that a row may hold. A large graph gets longer rows, to stay about square."""

PLOT, AXIS = 300, 56
COLOURS = "#0072B2", "#D55E00"


class Node(NamedTuple):
    x: float
    y: float
    name: int
    is_goal: bool
    attacked: float
    defended: float


class GraphDrawing(NamedTuple):
    width: int
    height: int
    nodes: list[Node]
    edges: list[tuple[Node, Node, float]]
    """With the share of steps in which each is attacked."""


def graph_drawing(traffic: Traffic) -> GraphDrawing:
    """Edges point down. A node lies one layer below its deepest parent, and near its parents."""
    count = len(traffic.ids)
    parents: dict[int, list[int]] = {node: [] for node in range(count)}
    for source, target in zip(traffic.sources, traffic.targets, strict=True):
        parents[target].append(source)
    depths: dict[int, int] = {}
    layers: dict[int, list[int]] = {}
    for node in TopologicalSorter(parents).static_order():
        depths[node] = max((depths[parent] + 1 for parent in parents[node]), default=0)
        layers.setdefault(depths[node], []).append(node)
    longest = max(NARROWEST, math.isqrt(count))
    width, rows, places = longest * STEP, 0, dict[int, tuple[float, float]]()
    for _, layer in sorted(layers.items()):
        layer.sort(key=lambda node: (fmean([places[p][0] for p in parents[node]] or [0]), node))
        parts = math.ceil(len(layer) / longest)
        for k, node in enumerate(layer):
            # The rows of one layer are staggered, and lie closer together than layers do.
            x = (k + parts / 2) * width / (len(layer) + parts - 1)
            places[node] = round(x, 1), MARGIN + rows + (k % parts) * STEP
        rows += ROW + (parts - 1) * STEP
    facts = zip(traffic.ids, traffic.is_goal, traffic.attacked, traffic.defended, strict=True)
    nodes = [Node._make((*places[node], *own)) for node, own in enumerate(facts)]
    ends = zip(traffic.sources, traffic.targets, traffic.used, strict=True)
    edges = sorted(((nodes[a], nodes[b], used) for a, b, used in ends), key=lambda edge: edge[2])
    return GraphDrawing(width, rows - ROW + 2 * MARGIN, nodes, edges)


class Series(NamedTuple):
    label: str
    colour: str
    points: list[tuple[float, float]]
    is_joined: bool
    chosen: tuple[float, float]


class FrontierDrawing(NamedTuple):
    series: list[Series]
    ticks: list[list[tuple[float, str]]]
    """For each axis, places and their labels."""


def frontier_drawing(frontiers: Mapping[str, Mapping[str, Any]]) -> FrontierDrawing:
    """On shared axes. Payoffs between two (C)CEs are those of one too, so lines join them."""
    points = [point for own in frontiers.values() for point in own["frontier"]]
    spans = []
    for values in zip(*points, strict=True):
        room = 0.08 * (max(values) - min(values) or abs(values[0]) or 1.0)
        spans.append((min(values) - room, max(values) + room))

    def placed(x: float, y: float) -> tuple[float, float]:
        across, up = (
            (v - low) / (high - low) for v, (low, high) in zip((x, y), spans, strict=True)
        )
        return round(AXIS + PLOT * across, 1), round(10 + PLOT * (1 - up), 1)

    series = [
        Series(
            label,
            colour,
            [placed(*point) for point in own["frontier"]],
            own["concept"] in ("cce", "ce"),
            placed(*own["payoffs"]),
        )
        for (label, own), colour in zip(frontiers.items(), COLOURS, strict=False)
    ]
    ticks = [
        [(placed(value, value)[axis], words.amount(value)) for value in _ticks(*span)]
        for axis, span in enumerate(spans)
    ]
    return FrontierDrawing(series, ticks)


def _ticks(low: float, high: float) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(unit * k for k in (1, 2, 5, 10) if unit * k >= (high - low) / 5)
    return [k * step for k in range(math.ceil(low / step), math.floor(high / step) + 1)]
