"""Bargaining instances, one a line: the pool, then each player's values (`1,2,3 8,1,0 4,0,2`).

The Deal-or-No-Deal data set (Lewis et al. 2017) has a line for each player instead, of each item's
count and value: `1 8 2 1 3 0`, then `1 4 2 0 3 2`.
"""

import math
import re
from pathlib import Path

import numpy as np

from psro_ro.formats.source import read_text, shown
from psro_ro.support.arrays import Ints
from psro_ro.support.errors import InputError

MAX_BYTES = 2**26
_LAYOUT = "the pool and each player's values, such as 1,2,3 8,1,0 4,0,2"
_SEPARATORS = re.compile(r"""[\s,;|"']+""")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #DIV/0!
# numpy.savetxt writes 1.000e+00, but 1.000 alone may mean a thousand.
_NUMBER = re.compile(r"\+?[0-9]+(?:\.0{1,2}|(?:\.[0-9]*)?[eE]\+?[0-9]+)?")
_NUMBER_LIKE = re.compile(r"[-+.]*\d")
_POOL = re.compile(r"pool|count|quantit|units|(?<![a-z])(?:n|num|qty)(?![a-z])", re.IGNORECASE)
_GAP = re.compile(r"""(?<=\d)[\s,;|"']+(?=[\d+])""")


def read_instances(path: str | Path) -> Ints:
    """The bargaining instances in the text file `path`, as `[instance, 3, item]`.

    Each has the pool, the first player's values and the second player's.

    Examples:
        >>> from psro_ro.formats import read_instances
        >>> np.savetxt("instances.txt", ["1,2,3 8,1,0 4,0,2"], "%s")
        >>> read_instances("instances.txt").shape
        (1, 3, 3)
    """
    return parse_instances(read_text(path, MAX_BYTES), str(path))


def parse_instances(text: str, source: str) -> Ints:
    """As `read_instances`, for `text` in memory. Errors call it `source`.

    Examples:
        >>> from psro_ro.formats import parse_instances
        >>> parse_instances("1,2,3 8,1,0 4,0,2", "example").tolist()
        [[[1, 2, 3], [8, 1, 0], [4, 0, 2]]]
    """
    rows: list[list[int]] = []
    lines, is_grouped, heading = [], False, (list[str](), source)
    for number, line in enumerate(text.splitlines(), 1):
        line, where = _COMMENT.sub("", line), f"{source}, line {number}"
        fields = [field for field in _SEPARATORS.split(line) if field]
        if not fields:
            continue
        if not rows and _is_heading(fields):
            heading = fields, where
            continue
        row = [_whole_number(field, where) for field in fields]
        is_grouped |= _has_groups(line, len(row), where)
        if rows and len(row) != (width := len(rows[0])):
            raise InputError(f"{where}: has {len(row)} numbers, but earlier lines have {width}")
        rows.append(row)
        lines.append(number)
    if not rows:
        raise InputError(f"{source}: has no instances; each line holds {_LAYOUT}")
    numbers = np.array(rows, dtype=np.int64)
    if not is_grouped and (paired := _by_player(numbers, lines, source)) is not None:
        return paired
    _check_count(len(rows[0]), f"{source}, line {lines[0]}")
    _check_pool_first(*heading)
    return numbers.reshape(len(rows), 3, -1)


def _by_player(numbers: Ints, lines: list[int], source: str) -> Ints | None:
    """The instances, if the lines come in twos that have the same counts."""
    counts, values = numbers[:, ::2], numbers[:, 1::2]
    agrees = (counts[:-1] == counts[1:]).all(axis=1)
    # Two lines may agree by chance, and a lost line shifts the twos that follow it.
    if numbers.shape[1] % 2 or not agrees.any() or 3 * agrees.sum() < len(numbers) - 1:
        return None
    other = f"; if each line is a whole instance, mark its groups: {_LAYOUT}"
    if not (paired := np.append(agrees, False)[::2]).all():
        raise InputError(
            f"{source}, line {lines[2 * paired.argmin()]}: no line follows with the same counts "
            f"and the other player's values{other}"
        )
    totals = (counts * values.astype(float)).sum(axis=1)
    if numbers.shape[1] % 3 == 0 and (totals[::2] != totals[1::2]).any():
        raise InputError(
            f"{source}: may have a line for each instance, or one of counts and values for each "
            f"player; write one line for each instance, with its groups marked: {_LAYOUT}"
        )
    return np.stack([counts[::2], values[::2], values[1::2]], axis=1)


def _is_heading(fields: list[str]) -> bool:
    """A title or header is mostly words; an instance with a slip in it is mostly numbers."""
    numbers = sum(bool(_NUMBER_LIKE.match(field)) for field in fields)
    numbered = fields == list(map(str, range(len(fields))))  # the header that pandas makes up
    return 2 * numbers <= len(fields) or numbered


def _check_pool_first(heading: list[str], where: str) -> None:
    """Columns are read by position, which a header must not contradict."""
    pool = [bool(_POOL.search(field)) for field in heading]
    if 3 * sum(pool) == len(pool) and not all(pool[: sum(pool)]):
        raise InputError(f"{where}: the pool's columns must come first: {_LAYOUT}")


def _whole_number(field: str, where: str) -> int:
    value = float(field) if _NUMBER.fullmatch(field) else math.inf
    if value >= 1e9 or not value.is_integer():
        raise InputError(f"{where}: {shown(field)} is not a whole number from 0 to 999999999")
    return int(value)


def _check_count(count: int, where: str) -> None:
    if count % 3:
        raise InputError(f"{where}: has {count} numbers; expected three equal groups: {_LAYOUT}")


def _has_groups(line: str, count: int, where: str) -> bool:
    """Whether separators mark three groups. A spreadsheet's row marks none."""
    gaps = _GAP.findall(line)
    if any(gap.count(",") > 1 or gap.count(";") > 1 for gap in gaps):
        raise InputError(f"{where}: a number is missing between two separators")
    kinds = [gap.strip() for gap in gaps]
    if len(set(kinds)) <= 1:
        return False
    _check_count(count, where)
    if len({kind for index, kind in enumerate(kinds, 1) if index % (count // 3)}) > 1:
        raise InputError(f"{where}: expected three groups of equal length: {_LAYOUT}")
    return True
