"""HTML pages that need no other file, and in which a user's text stays text."""

import base64
from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from psro_ro.support.commands import printable


def render(
    package: str,
    template: str,
    filters: Mapping[str, Callable[..., Any]] | None = None,
    /,
    **values: Any,
) -> bytes:
    """Fill a `template` that lies in `package`, and that extends `base.html`.

    Every value is escaped. Beside `filters`, a template has `text`, which puts a name on one
    printable line, and `base64`.
    """
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(each, ".") for each in (package, "psro_ro.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": one_line,
        "base64": lambda content: base64.b64encode(content).decode(),
        **(filters or {}),
    }
    return environment.get_template(template).render(values).encode(errors="backslashreplace")


def one_line(value: object) -> str:
    """One line that can be shown and encoded, whatever the user's name held."""
    return printable(value).replace("\n", r"\n").encode(errors="backslashreplace").decode()
