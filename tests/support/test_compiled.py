"""Kernels of a small package that the tests write, edit and import afresh.

These also hold numba to the private parts that the cache uses.
"""

import errno
import gc
import importlib
import logging
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core import caching
from numba.core.registry import cpu_target
from numba.extending import is_jitted

import psro_ro
from psro_ro.support import cache, kernel_cache
from psro_ro.support.compiled import awaits_compiling, borrowing_kernel, inlined, kernel

FILES = {
    "__init__": "",
    "constants": """
import numpy as np
from typing import NamedTuple
SHIFT = 100
TABLE = np.array([1000, 2000])
UNUSED = 5
class Pair(NamedTuple):
    first: int
    second: int
""",
    "helpers": """
from psro_ro.support.compiled import inlined, kernel
from toy.constants import TABLE
@kernel
def looked_up(index=0):
    return TABLE[index]
@inlined
def doubled(x):
    return 2 * x + looked_up()
@kernel
def unrelated(x):
    return x - 1
""",
    "main": """
from psro_ro.support.compiled import kernel
from toy import constants
from toy.helpers import doubled
@kernel
def total(pair):
    return doubled(pair.first) + constants.SHIFT
""",
}


class Toy:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        for name, text in FILES.items():
            (folder / f"{name}.py").write_text(text)

    def edit(self, name, old, new):
        path = self.folder / f"{name}.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]

    def load(self):
        self.forget()
        return importlib.import_module("toy.main")

    def run(self, first=1):
        """The result in a new process, and whether it came from the cache."""
        main = self.load()
        return main.total(main.constants.Pair(first=first, second=7)), bool(
            main.total.stats.cache_hits
        )

    def files(self):
        return sorted(self.folder.glob("__pycache__/toy.main.total-*"))


@pytest.fixture
def toy(tmp_path, monkeypatch, caplog):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(kernel_cache, "user_cache", lambda: tmp_path / "home")
    monkeypatch.setattr(cache, "_reported", set())
    kernel_cache._announce.cache_clear()
    caplog.set_level(logging.INFO, "psro_ro")
    toy = Toy(tmp_path / "toy")
    yield toy
    toy.forget()


def test_a_kernel_is_compiled_once_and_says_so_once(toy, caplog):
    assert [toy.run(), toy.run()] == [(1102, False), (1102, True)]
    assert caplog.messages == ["Compiling kernels. Later runs will reuse them."]


@pytest.mark.parametrize(
    ("edit", "result"),
    [
        (("main", "+ constants", "- constants"), 902),
        (("helpers", "2 * x", "3 * x"), 1103),
        (("helpers", "index=0", "index=1"), 2102),
        (("constants", "SHIFT = 100", "SHIFT = 200"), 1202),
        (("constants", "1000,", "3000,"), 3102),
        (("constants", "first: int\n    second", "second: int\n    first"), 1102),
    ],
)
def test_an_edit_to_anything_that_a_kernel_reaches_compiles_it_again(toy, edit, result):
    toy.run()
    toy.edit(*edit)
    assert toy.run() == (result, False)


def test_a_kernel_awaits_compiling_until_its_present_version_is_kept(toy):
    assert awaits_compiling(toy.load().total)
    toy.run()
    assert not awaits_compiling(toy.load().total)
    toy.edit("helpers", "2 * x", "3 * x")
    assert awaits_compiling(toy.load().total)


def test_other_edits_compile_nothing(toy):
    toy.run()
    toy.edit("helpers", "x - 1", "x - 2")
    toy.edit("constants", "UNUSED = 5", "UNUSED = 6")
    toy.edit("main", "@kernel", "# moved down a line\n@kernel")
    assert toy.run() == (1102, True)


def test_after_a_failed_write_the_old_code_is_not_loaded(toy, monkeypatch, caplog):
    def fill_the_disk(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    toy.run()
    toy.edit("helpers", "index=0", "index=1")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_the_disk)
        assert toy.run() == (2102, False)
    assert caplog.text.count("No space left on device") == 1
    assert not list(toy.folder.glob("__pycache__/.*"))
    assert [toy.run(), toy.run()] == [(2102, False), (2102, True)]


@pytest.mark.parametrize("kept", [0, 10, 1000])
def test_a_file_that_was_cut_short_is_replaced(toy, kept):
    toy.run()
    (path,) = toy.files()
    path.write_bytes(path.read_bytes()[:kept])
    assert [toy.run(), toy.run()] == [(1102, False), (1102, True)]


def test_writers_at_the_same_time_never_give_one_anothers_code(toy, monkeypatch):
    """Another version of the source, and another signature, are saved in the middle of a write."""
    replace = Path.replace

    def overtaken(temporary, target):
        if "total" in target.name:
            monkeypatch.setattr(Path, "replace", replace)
            toy.edit("constants", "SHIFT = 100", "SHIFT = 200")
            assert [toy.run(), toy.run(0.25)] == [(1202, False), (1200.5, False)]
            modules.update(before)
        return replace(temporary, target)

    main, modules = toy.load(), sys.modules
    before = {name: module for name, module in modules.items() if name.startswith("toy")}
    monkeypatch.setattr(Path, "replace", overtaken)
    assert main.total(main.constants.Pair(1, 7)) == 1102
    assert [toy.run(), toy.run(0.25)] == [(1202, False), (1200.5, True)]


def test_a_read_only_install_uses_the_home_folder(toy, tmp_path):
    (toy.folder / "__pycache__").touch()  # permissions would not stop root
    assert [toy.run(), toy.run()] == [(1102, False), (1102, True)]
    assert list(tmp_path.glob("home/kernels/toy.main.total-*"))


def test_with_no_folder_to_write_kernels_run_uncached_and_say_so_once(toy, tmp_path, caplog):
    (toy.folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert [toy.run(), toy.run()] == [(1102, False), (1102, False)]
    (message,) = caplog.messages
    assert message.startswith("Kernels are not cached") and "NUMBA_CACHE_DIR" in message


def test_kernels_compiled_before_an_install_became_read_only_are_used(toy, monkeypatch, caplog):
    toy.run()
    monkeypatch.setattr(kernel_cache, "is_writable", lambda folder: False)
    assert toy.run() == (1102, True) and "not cached" not in caplog.text


def test_numba_cache_dir_takes_the_place_of_the_install(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "chosen"))
    assert [toy.run(), toy.run()] == [(1102, False), (1102, True)] and not toy.files()
    shutil.rmtree(tmp_path / "chosen")
    assert toy.run() == (1102, False)


def test_a_new_process_loads_a_kernel_without_importing_numbas_compiler(toy):
    toy.run()
    script = """
import sys
from toy import main
print(main.total(main.constants.Pair(1, 7)), "numba.np.linalg" in sys.modules)
"""
    path = os.pathsep.join([str(toy.folder.parent), str(Path(psro_ro.__file__).parents[1])])
    environment = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": ""}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["1102", "False"]


def test_the_compiler_is_imported_if_a_kernel_needs_a_missing_symbol(toy, monkeypatch):
    toy.run()
    refreshed = []
    monkeypatch.setattr(cpu_target.target_context, "refresh", lambda: refreshed.append(True))
    assert toy.run() == (1102, True) and not refreshed
    monkeypatch.setattr(kernel_cache.llvm, "address_of_symbol", lambda name: None)
    assert toy.run() == (1102, True) and refreshed


def test_a_borrowing_kernel_is_compiled_without_reference_counts():
    with pytest.raises(Exception, match="NRT"):
        borrowing_kernel(lambda: np.zeros(3))()


@borrowing_kernel
def halvings(x, least) -> float:
    return 0 if x < least else 1 + halvings(x / 2, 1)


@kernel
def with_constants(x):
    return halvings(x, 1) + halvings(x, 4)


def test_a_recursive_kernel_serves_python_and_kernels_with_one_version_for_all_constants():
    halvings._cache = with_constants._cache = caching.NullCache()
    assert halvings(40.0, 1) == 6 and with_constants(2.0) == 2
    assert len(halvings._part.signatures) == 1


def test_a_helper_that_counts_no_references_may_not_return_an_array():
    """Its caller would free the array once too often."""
    same = inlined(lambda values: values)
    with pytest.raises(Exception, match="cannot return an array"):
        kernel(lambda values: same(values)[0])(np.zeros(3))


@pytest.mark.parametrize("collects", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(collects):
    (gc.enable if collects else gc.disable)()
    try:
        assert kernel(lambda x: x + 1)(1) == 2 and gc.isenabled() == collects
    finally:
        gc.enable()


def test_no_stamp_of_the_package_holds_an_address():
    """That kernel would be compiled again by every process."""
    names = [module.name for module in pkgutil.walk_packages(psro_ro.__path__, "psro_ro.")]
    compiled = [
        importlib.import_module(name)
        for name in names
        if "support.compiled" in Path(importlib.util.find_spec(name).origin).read_text("utf-8")
    ]
    kernels = {value for module in compiled for value in vars(module).values() if is_jitted(value)}
    assert len(kernels) > 50
    for each in kernels:
        assert " at 0x" not in repr(list(kernel_cache._described(each, set()))), each
