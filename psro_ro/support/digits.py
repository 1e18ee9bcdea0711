"""A figure with its interval, to the digits that the interval leaves meaningful."""

MAX_DECIMALS = 5
"""Of a figure that is written without a power of ten."""


def to_interval(value: float, half: float) -> tuple[str, str]:
    """`half`, which is positive, to two significant digits, and `value` to the same place."""
    decimals = 1 - _power(half)
    if decimals <= MAX_DECIMALS:
        value, half = round(value, decimals), round(half, decimals)
        return f"{value:z.{max(decimals, 0)}f}", f"{half:.{max(decimals, 0)}f}"
    if round(value, MAX_DECIMALS - 2):
        return f"{value:.{MAX_DECIMALS}f}", scientific(half, 1)
    value = round(value, decimals)
    shown = scientific(value, max(_power(value) + decimals, 0)) if value else "0"
    return shown, scientific(half, 1)


def scientific(value: float, decimals: int = 0) -> str:
    """Such as `4e-4`."""
    return f"{value:.{decimals}e}".replace("e-0", "e-")


def _power(value: float) -> int:
    """Of the first digit, once `value` is rounded to two."""
    return int(f"{value:.1e}".partition("e")[2])
