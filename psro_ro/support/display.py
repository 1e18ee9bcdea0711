"""How objects show themselves: one short line, and in a notebook a table.

No identity may rest on these words, which leave things out.
"""

from collections.abc import Iterable, Sequence
from html import escape

from psro_ro.support.commands import printable

MAX_LISTED = 6
MAX_NAME = 60
"""Characters of a user's name."""


def described(owner: object, *facts: object) -> str:
    """`<Class: fact, fact>`, without the facts that are empty."""
    said = printable(", ".join(str(fact) for fact in facts if fact)).replace("\n", " ")
    return f"<{type(owner).__name__.lstrip('_')}: {said}>"


def with_arguments(part: object) -> str:
    """`Class(name=value)`, with the public attributes that are numbers or text."""
    shown = [
        f"{name}={brief(repr(value))}"
        for name, value in vars(part).items()
        if name[0] != "_" and isinstance(value, int | float | str)
    ]
    return f"{type(part).__name__}({', '.join(shown)})"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[object], between: str = ", ") -> str:
    """The first few, with floats to four digits."""
    shown = [brief(item) for item in items[:MAX_LISTED]]
    return between.join(shown + ["..."] * (len(items) > MAX_LISTED))


def by_sizes(sizes: Sequence[object]) -> str:
    """Such as `3 x 4 strategies`."""
    return f"{listed(sizes, ' x ')} {'strategy' if list(sizes) == [1] else 'strategies'}"


def brief(value: object, most: int = MAX_NAME) -> str:
    """A number or a name. Of a long one the end is kept too, where names tend to differ."""
    if isinstance(value, float):
        return f"{value:z.4g}" if abs(value) < 1000 else f"{value:.7g}"
    text = str(value)
    return text if len(text) <= most else f"{text[: most // 3]}...{text[3 - 2 * most // 3 :]}"


def html_table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Text stays text, also for a notebook's MathJax."""

    def line(tag: str, cells: Iterable[object]) -> str:
        texts = (escape(printable(brief(cell, 400))) for cell in cells)
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align: left">{t}</{tag}>' for t in texts)
            + "</tr>"
        )

    body = "".join(line("td", row) for row in rows)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>'
        f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table></div>"
    )
