import ast
import graphlib
from pathlib import Path

import pytest

import psro_ro

PACKAGE = Path(psro_ro.__file__).parent

# A module may import from its own layer and from those below it.
LAYERS = [
    {"__main__", "cli", "dashboard", "export"},
    {"explain"},
    {"report"},
    {"runs", "pool", "contracts"},
    {"behaviour"},
    {"loop"},
    {"algorithms"},
    {"evaluation"},
    {"oracles"},
    {"learning"},
    {"empirical"},
    {"games"},
    {"solvers"},
    {"objectives", "formats", "networks"},
    {"goals"},
    {"support"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}

CONFINED = {
    "hydra": {"cli"},
    "omegaconf": {"cli"},
    "wandb": {"runs", "dashboard"},
    "torch": {"learning"},
    "matplotlib": {"runs", "report"},
}

MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_imports_point_down():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}"
        for path in MODULES
        for name in imports(path)
        if name[0] == "psro_ro" and DEPTH[name[1]] < DEPTH[part_of(path)]
    ]
    assert upward == []


def module_name(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


def lazy_names(stub):
    """The module behind each name that a package gives on first use."""
    package = module_name(stub)
    return {
        f"{package}.{alias.name}": f"{package}.{node.module or alias.name}"
        for node in ast.parse(stub.read_text("utf-8")).body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }


def test_no_modules_import_each_other_even_lazily_or_for_types():
    names = {module_name(path): path for path in MODULES}
    lazy = {k: v for stub in PACKAGE.rglob("__init__.pyi") for k, v in lazy_names(stub).items()}
    graph = {name: set() for name in names}
    for name, path in names.items():
        for imported in imports(path):
            full, parent = ".".join(imported), ".".join(imported[:-1])
            graph[name].add(full if full in names else lazy.get(full, parent))
            if imported[0] == "psro_ro" and any(key.startswith(f"{full}.") for key in lazy):
                text = path.read_text("utf-8")  # a package, whose names are used as attributes
                graph[name] |= {
                    module
                    for key, module in lazy.items()
                    if key.startswith(f"{full}.") and ".".join(key.split(".")[-2:]) in text
                }
    graphlib.TopologicalSorter(graph).prepare()  # its error names the cycle


@pytest.mark.parametrize("library", CONFINED)
def test_a_heavy_library_stays_in_its_own_part(library):
    users = {part_of(path) for path in MODULES for name in imports(path) if name[0] == library}
    assert users and users <= CONFINED[library]
