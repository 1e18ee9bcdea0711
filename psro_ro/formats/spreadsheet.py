"""Keeping text as text in a spreadsheet."""

import re

# A spreadsheet leaves alone a short whole number, and whatever starts with a letter
# but for its truth values and its dates.
_PLAIN = re.compile(
    r"(?:0|[1-9][0-9]{0,10})\Z|"
    r"(?!(?:true|false|nan|inf|infinity)\Z)"
    r"(?!(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d)"
    r"[^\W\d]",
    re.IGNORECASE,
)


def escape_cell(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet could run it as a formula or rewrite it.

    Examples:
        >>> from psro_ro.formats import escape_cell
        >>> print(escape_cell("=1+1"))
        '=1+1
    """
    return text if _PLAIN.match(text) and text == text.strip() else "'" + text


def unescape_cell(cell: str) -> str:
    """The text that `escape_cell` made into `cell`; any other cell without its padding."""
    return cell[1:] if escape_cell(cell[1:]) == cell else cell.strip()
