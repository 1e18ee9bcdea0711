"""Keeping text as text in a spreadsheet."""

import re

# Whatever starts with a letter is text to a spreadsheet, but for its truth values and its dates.
_PLAIN = re.compile(
    r"(?!(?:true|false|nan|inf|infinity)\Z)"
    r"(?!(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W*\d)"
    r"[^\W\d]",
    re.IGNORECASE,
)


def escape_cell(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet could take it for a formula, number or date.

    Quoting commas, quotes and line breaks is left to the CSV writer.
    """
    return text if _PLAIN.match(text) else "'" + text


def unescape_cell(cell: str) -> str:
    """The text that `escape_cell` made into `cell`; any other cell as it is."""
    return cell[1:] if cell.startswith("'") and escape_cell(cell[1:]) == cell else cell
