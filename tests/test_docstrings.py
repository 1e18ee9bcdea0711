"""The API reference comes from docstrings: each names its arguments, and its examples run."""

import ast
import doctest
import inspect
import re
import textwrap
from functools import cached_property
from importlib import import_module
from types import FunctionType

import numpy as np
import pytest

from psro_ro.formats import RoleTable, write_role_table
from tests.runs import jobs

PACKAGES = "algorithms", "games", "oracles", "solvers", "report", "explain", "formats", "pool"
MODULES = "objectives", "contracts"
FURTHER = "games.tree.strategy:TreeStrategy", "runs.stored_best:StoredBest"
IMPORTS = "import numpy as np\nfrom psro_ro import *"
"""What every example assumes."""


def public_objects():
    for name in "", *(f".{each}" for each in PACKAGES):
        package = import_module(f"psro_ro{name}")
        yield from (getattr(package, each) for each in package.__all__)
    for name in MODULES:
        module = import_module(f"psro_ro.{name}")
        own = (each for key, each in vars(module).items() if key[0] != "_")
        yield from (each for each in own if getattr(each, "__module__", "") == module.__name__)
    for module, name in (each.split(":") for each in FURTHER):
        yield getattr(import_module(f"psro_ro.{module}"), name)


PUBLIC = [each for each in dict.fromkeys(public_objects()) if callable(each)]


def written_methods(owner):
    """The public methods and properties in a class's own source."""
    kinds = FunctionType, property, cached_property, classmethod, staticmethod
    if inspect.isclass(owner):
        fields = getattr(owner, "__annotations__", ())
        for name, member in vars(owner).items():
            is_public = name[0] != "_" or name == "__call__"
            if is_public and isinstance(member, kinds) and name not in fields:
                yield name, member


def _words(text):
    return text.partition("Examples:")[0]


def unexplained(function, text):
    """The arguments that `text` does not name, outside its examples."""
    words = _words(text)
    names = [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]
    return [name for name in names if not re.search(rf"`{name}\b|^ +{name}:", words, re.MULTILINE)]


def unexplained_fields(owner):
    """The annotated attributes that have no docstring, and that the class's does not name."""
    body = ast.parse(textwrap.dedent(inspect.getsource(owner))).body[0].body
    return [
        node.target.id
        for node, following in zip(body, [*body[1:], None], strict=True)
        if isinstance(node, ast.AnnAssign) and not isinstance(following, ast.Expr)
        if "ClassVar" not in ast.unparse(node) and f"`{node.target.id}" not in owner.__doc__
        if not any(node.target.id in getattr(b, "__annotations__", ()) for b in owner.__mro__[1:])
    ]


def gaps(thing):
    text = thing.__doc__ or ""
    if ">>>" not in text:
        yield "an example"
    if not inspect.isclass(thing):
        yield from unexplained(thing, text)
        return
    yield from unexplained_fields(thing)
    if "__init__" in vars(thing) and not hasattr(thing, "__dataclass_fields__"):
        yield from unexplained(thing.__init__, text)
    shared = [_words(each.__doc__ or "") for each in thing.__mro__[:-1]]
    for name, member in written_methods(thing):
        if any(
            hasattr(base, name) or name in getattr(base, "__annotations__", ())
            for base in thing.__mro__[1:]
        ):
            continue  # its base class explains it
        if not member.__doc__:
            yield name
        elif callable(method := getattr(thing, name)):
            missing = unexplained(method, "\n".join([*shared, _words(member.__doc__)]))
            yield from (f"{name}({each})" for each in missing)


def test_every_public_name_explains_its_arguments_and_has_an_example():
    assert len(PUBLIC) > 90
    assert {each.__qualname__: found for each in PUBLIC if (found := list(gaps(each)))} == {}


def test_the_check_notices_what_a_docstring_lacks():
    class Vague:
        """It takes `size`."""

        count: int

        def __init__(self, size, seed): ...

        def grow(self, rate):
            """By a rate."""

        def shrink(self): ...

    assert list(gaps(Vague)) == ["an example", "count", "seed", "grow(rate)", "shrink"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with the run and the file that examples open."""
    home = tmp_path_factory.mktemp("examples")
    words = "game=travelers_dilemma", "best=welfare", *jobs.QUICK
    jobs.run(jobs.config(*words), home / "outputs/run")
    groups = np.array([[0, 0, 2], [1, 0, 1], [1, 1, 1], [2, 1, 2]])
    chicken = RoleTable(["drivers"], [2], [["dare", "yield"]], groups, np.array([0.0, 7, 2, 6]))
    write_role_table(chicken, home / "roles.json")
    return home


@pytest.mark.parametrize("package", sorted({each.__module__.split(".")[1] for each in PUBLIC}))
def test_the_examples_run_and_print_what_they_show(package, home, monkeypatch):
    monkeypatch.chdir(home)
    runner, names = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), {}
    exec(IMPORTS, names)
    for thing in (each for each in PUBLIC if each.__module__.split(".")[1] == package):
        for name, part in [("", thing), *written_methods(thing)]:
            title = f"{thing.__name__} {name}"
            runner.run(doctest.DocTestParser().get_doctest(part.__doc__ or "", names, title, "", 0))
    assert runner.tries and not runner.failures
