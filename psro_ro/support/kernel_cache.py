"""Machine code on disk, in place of numba's own cache.

numba's looks only at a kernel's own file, so it keeps code that was inlined from an older one. It
also writes an index and its data one after the other, so a failed write, or a second writer, leaves
the index naming the wrong code. Here each version of a kernel is one file, which is replaced whole
and starts with a checksum over the code and all that it was compiled from.

This rests on private parts of numba, so pyproject.toml caps its version.
"""

import enum
import hashlib
import logging
import pickle
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import caching, compiler, config, serialize, types
from numba.core.runtime.nrt import rtsys
from numba.extending import is_jitted

from psro_ro.support.cache import is_writable, report_uncached, user_cache

_LAYOUT = 3
"""Raised when what a file holds, or the way of compiling, changes."""
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NUMBA_OPTIONS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT")
"""Environment settings that change the machine code."""


class KernelCache(caching.NullCache):
    """What a kernel's dispatcher asks before it compiles, and tells afterwards."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._name = f"{kernel.py_func.__module__}.{kernel.py_func.__name__}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for folder in self._folders():
            if code := self._read(folder / self._file_name(sig)):
                return _rebuilt(target_context, *pickle.loads(code))
        if self._writable_folder():
            _announce()
        else:
            report_uncached("Kernels", "no folder for them can be written", "NUMBA_CACHE_DIR")
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Dynamic globals are addresses in this process.
        if cres.library.has_dynamic_globals or not (folder := self._writable_folder()):
            return
        code = serialize.dumps((_outside_symbols(cres.library), cres._reduce()))
        temporary = folder / f".{secrets.token_hex(8)}.tmp"
        try:
            temporary.write_bytes(self._checksum(code) + code)
            temporary.replace(folder / self._file_name(sig))
        except OSError as error:
            report_uncached("Kernels", f"{folder}: {error.strerror}", "NUMBA_CACHE_DIR")
        finally:
            with suppress(OSError):
                temporary.unlink()

    def is_empty(self) -> bool:
        """Whether it could hold this version of the kernel, and does not."""
        files = (path for each in self._folders() for path in each.glob(f"{self._name}-*.kernel"))
        with suppress(OSError):
            return not any(map(self._read, files)) and self._writable_folder() is not None
        return False

    @cached_property
    def stamp(self) -> bytes:
        """Changes with the kernel, and with any function or constant that it reaches."""
        options = [getattr(config, name) for name in _NUMBA_OPTIONS]
        tools = [_LAYOUT, sys.version, numba.__version__, np.__version__, *options]
        return hashlib.sha256(repr([*tools, *_described(self._kernel, set())]).encode()).digest()

    def _read(self, path: Path) -> bytes | None:
        """The code in a file, unless that is missing, damaged or out of date."""
        with suppress(OSError):
            content = path.read_bytes()
            checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            return code if checksum == self._checksum(code) else None
        return None

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self.stamp + code).digest()

    def _file_name(self, signature: Any) -> str:
        """One for each signature and processor, since a cluster's nodes may share the folder."""
        processor = self._kernel.targetctx.codegen().magic_tuple()
        key = repr([*_described(signature, set()), processor, sys.implementation.cache_tag])
        digest = hashlib.sha256(key.encode()).hexdigest()[:20]
        return f"{self._name}-{digest}.kernel"

    def _folders(self) -> list[Path]:
        """In order of preference. One that cannot be written is still read."""
        chosen = getattr(config, "CACHE_DIR", "")
        beside = Path(self._kernel.py_func.__code__.co_filename).with_name("__pycache__")
        return [Path(chosen, "psro_ro") if chosen else beside, user_cache() / "kernels"]

    def _writable_folder(self) -> Path | None:
        return next(filter(is_writable, self._folders()), None)


def _outside_symbols(library: Any) -> list[str]:
    """The functions and variables that its machine code expects to find in the process."""
    module = library._final_module
    declared = (v.name for v in [*module.functions, *module.global_variables] if v.is_declaration)
    return [name for name in declared if not name.startswith("llvm.")]


def _rebuilt(target_context: Any, symbols: list[str], parts: tuple[Any, ...]) -> Any:
    """numba's own cache first imports all that it can compile, which is slower than loading."""
    rtsys.initialize(target_context)
    if not all(map(llvm.address_of_symbol, symbols)):
        target_context.refresh()
    return compiler.CompileResult._rebuild(target_context, *parts)


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling kernels. Later runs will reuse them.")


def _described(value: Any, seen: set[object]) -> Iterator[object]:
    """All of `value` that numba can compile into a kernel, in terms that outlast the process."""
    if is_jitted(value):
        yield sorted(value.targetoptions.items())
        yield from _described_function(value.py_func, seen)
    elif isinstance(value, FunctionType):
        yield value.__module__, value.__qualname__  # a kernel can call only those that numba knows
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, value.tobytes()
    elif isinstance(value, tuple | list | types.BaseTuple):
        # The name of a named tuple's numba type leaves out its fields.
        yield from _described(getattr(value, "instance_class", type(value)), seen)
        yield len(value)
        for item in cast(Iterable[Any], value):
            yield from _described(item, seen)
    elif isinstance(value, enum.EnumType):
        yield list(value)
    elif isinstance(value, type):
        yield value, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    else:
        yield value


def _described_function(function: Any, seen: set[object]) -> Iterator[object]:
    yield function.__module__, function.__qualname__
    if function not in seen:
        seen.add(function)
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        yield from _described([function.__defaults__, enclosed], seen)
        yield from _described_code(function.__code__, function.__globals__, seen)


def _described_code(code: CodeType, scope: dict[str, Any], seen: set[object]) -> Iterator[object]:
    """Without its line numbers, so that an edit elsewhere in the file changes nothing."""
    yield code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _described_code(constant, scope, seen)
        else:
            yield constant
    scopes = [scope]
    for names in scopes:  # grows by the modules that are met, for `module.CONSTANT`
        for value in (names[name] for name in code.co_names if name in names):
            yield from _described(value, seen)
            is_ours = isinstance(value, ModuleType) and _same_package(value.__name__, scope)
            if is_ours and not any(vars(value) is known for known in scopes):
                scopes.append(vars(value))


def _same_package(module: str, scope: dict[str, Any]) -> bool:
    return bool(module.partition(".")[0] == scope["__name__"].partition(".")[0])
