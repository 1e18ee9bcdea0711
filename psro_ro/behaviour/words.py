"""Numbers, lists and long names inside sentences."""

import math
import zlib
from collections.abc import Iterable, Sequence
from itertools import groupby

MAX_NAME = 160
MAX_MOVES = 12
"""Of a play that is told in full."""
MAX_PARTS = 6
"""Of a mixture that is told in full."""


def amount(value: float) -> str:
    """Four digits, and all those before the point."""
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"


def decimals(size: float, digits: int) -> int:
    """Those that show so many digits of `size`."""
    return max(0, digits - 1 - math.floor(math.log10(size))) if 0 < size < math.inf else 0


def fixed(value: float, places: int) -> str:
    return f"{value:z.{places}f}" if places < 9 and abs(value) < 1e15 else f"{value:.4g}"


def estimate(value: float, error: float) -> str:
    """With two digits of its error."""
    places = decimals(error, 2)
    return f"{fixed(value, places)} ± {fixed(error, places)}" if error else amount(value)


def amounts(values: Iterable[float]) -> str:
    return listing([amount(value) for value in values])


def outcome(payoffs: Iterable[float]) -> str:
    """With enough digits to tell outcomes apart."""
    return ", ".join(f"{payoff + 0.0:.10g}" for payoff in payoffs)


def percent(part: float, decimals: int = 1) -> str:
    """Only what is never or always so, but for rounding, is 0% or 100%."""
    least = 10.0**-decimals
    if min(abs(part), abs(1 - part)) < 1e-9:
        return f"{abs(part):.0%}"
    if 0 < 100 * part < least:
        return f"<{least:.{decimals}f}%"
    if 100 - least < 100 * part < 100:
        return f">{100 - least:.{decimals}f}%"
    return f"{part:.{decimals}%}"


def listing(parts: Sequence[str]) -> str:
    """Such as `a, b and c`."""
    return " and ".join([", ".join(parts[:-1]), parts[-1]]) if len(parts) > 1 else "".join(parts)


def mixture(weights: Iterable[tuple[str, float]], most: int = MAX_PARTS) -> str:
    """Such as `Bet 66.7%, Pass 33.3%`, or the one name that has all the weight."""
    used = sorted((each for each in weights if each[1] > 0), key=lambda each: -each[1])
    if len(used) == 1:
        return used[0][0]
    total, rest = sum(weight for _, weight in used), used[most:]
    if len(rest) > 1:
        used[most:] = [(f"{len(rest):,} others", sum(weight for _, weight in rest))]
    return ", ".join(f"{name} {percent(weight / total)}" for name, weight in used)


def turns(moves: Iterable[tuple[str, str]]) -> list[str]:
    """From movers and actions, with a few actions in a row under one name."""
    runs = [(who, [a for _, a in own]) for who, own in groupby(moves, lambda move: move[0])]
    return [
        f"{who}: {', '.join(own[start : start + MAX_PARTS])}"
        for who, own in runs
        for start in range(0, len(own), MAX_PARTS)
    ]


def story(
    moves: Sequence[str], payoffs: Iterable[float], most: int = MAX_MOVES, last: int = 3
) -> str:
    """A play. Of a long one, `most` moves are told, the `last` few among them."""
    if (skipped := len(moves) - most) > 1:
        moves = [*moves[: most - last], f"({skipped:,} more)", *moves[-last:]]
    return f"{'; '.join(moves) or 'Nobody moves'}. Payoffs {amounts(payoffs)}."


def brief(name: str) -> str:
    """On one line. A name that is cut ends in a checksum, which keeps it apart from others."""
    line = " / ".join(filter(None, map(str.strip, name.splitlines()))) or "(start)"
    if len(line) <= MAX_NAME:
        return line
    checksum = zlib.crc32(name.encode(errors="replace"))
    return f"{line[: MAX_NAME // 2]} ... {line[-MAX_NAME // 2 :]} #{checksum:08x}"
