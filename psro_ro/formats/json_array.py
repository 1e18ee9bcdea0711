"""A large array of numbers in JSON, read without a Python object for each number."""

import json
from array import array
from typing import Any, TextIO

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from psro_ro.formats.table import MAX_PLAYERS
from psro_ro.support.arrays import Floats
from psro_ro.support.errors import InputError

CHUNK = 2**15
"""The characters that are read at a time."""
_NUMBERS = TypeAdapter(list[float], config=ConfigDict(strict=True, allow_inf_nan=False))
_BRACKETS_TO_SPACES = bytes.maketrans(b"[]", b"  ")


def as_array(nested: Any, where: str) -> Floats:
    """Nested lists of numbers as an array. An error names the entry at fault."""
    if isinstance(nested, np.ndarray):
        return nested
    shape: list[int] = []
    first = nested
    while isinstance(first, list) and len(shape) <= MAX_PLAYERS:
        shape.append(len(first))
        first = first[0] if first else None
    _check_nesting(nested, shape, where)
    try:
        return np.array(nested, dtype=float)
    except OverflowError:
        raise InputError(f"{where} has a number too large for floating point") from None


def _check_nesting(entry: Any, shape: list[int], where: str) -> None:
    """NumPy would read null as NaN and true as 1, and would not say which list is ragged."""
    if not shape:
        if type(entry) not in (int, float):
            found = "nested deeper" if isinstance(entry, list | dict) else json.dumps(entry)[:40]
            raise InputError(f"{where} is {found}, not a number")
    elif not isinstance(entry, list) or len(entry) != shape[0]:
        raise InputError(f"{where} is not a list of {shape[0]}, as the first at its depth is")
    elif len(shape) > 1 or not set(map(type, entry)) <= {int, float}:
        for index, inner in enumerate(entry):
            _check_nesting(inner, shape[1:], f"{where}[{index}]")


def streamed_array(pending: str, text: TextIO) -> tuple[Floats, str]:
    """The array that starts `pending` and goes on in `text`, and what was read past its end.

    Raises ValueError unless it is a whole array of numbers.
    """
    numbers, punctuation, is_last = array("d"), bytearray(), False
    while not is_last:
        pending += (more := text.read(max(CHUNK, len(pending))))
        end = min((at for mark in '"}' if (at := pending.find(mark)) >= 0), default=len(pending))
        is_last = not more or end < len(pending)
        cut = pending.rfind("]" if is_last else ",", 0, end) + 1
        piece, pending = pending[:cut].encode(), pending[cut:]
        packed = piece.translate(None, b" \t\r\n")
        if packed.startswith(b"]") or any(slip in packed for slip in (b",]", b"[,", b"[]")):
            raise ValueError("a number is missing")
        punctuation += packed.translate(None, b"0123456789+-.eE")
        flat = piece.translate(_BRACKETS_TO_SPACES).removesuffix(b",")
        numbers.fromlist(_NUMBERS.validate_json(b"[" + flat + b"]"))
    return np.frombuffer(numbers).reshape(_shape(punctuation)), pending


def _shape(punctuation: bytearray) -> list[int]:
    """The shape of the array whose brackets and commas these are, from the innermost list out."""
    depth = punctuation.count(b"[", 0, punctuation.index(b"]"))
    shape, entry = list[int](), 0  # the length of an entry: a number leaves nothing
    for level in range(1, min(depth, MAX_PLAYERS + 1) + 1):
        first = memoryview(punctuation)[depth - level : punctuation.index(b"]" * level) + level]
        inside, period = first[1:-1], entry + 1
        size, extra = divmod(len(inside) + 1, period)
        if extra or inside[period:] != inside[:-period] or bytes(inside[entry:period]).strip(b","):
            raise ValueError("ragged")
        shape, entry = [size, *shape], len(first)
    if entry != len(punctuation) or not punctuation.startswith(b"[" * depth):
        raise ValueError("ragged")
    return shape
