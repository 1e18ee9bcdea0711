"""numba's dispatchers, changed so that a first run compiles each piece of code once.

numba optimises every function and turns it into machine code, and then does both again inside each
of its callers. Here a kernel that another one calls is only translated to LLVM's language. The
kernel that Python calls is optimised as a whole.

This rests on private parts of numba, so pyproject.toml caps its version.
"""

from types import FunctionType
from typing import Any

from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import codegen, compiler, registry, types

_INSIDE_ONLY = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_BYTE = ir.IntType(8)
_NUMBERS = {int: types.int64, float: types.float64}


class _WholeLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Left to the passes over the whole module, which do the same work."""
        module.data_layout = self._codegen._data_layout

    def serialize_using_object_code(self: Any) -> Any:
        """No other kernel links to it, so only the names of its code are kept, which load fast."""
        names = ir.Module()
        for function in self.get_defined_functions():
            if function.linkage == llvm.Linkage.external:
                ir.GlobalVariable(names, _BYTE, function.name).initializer = _BYTE(0)
        bitcode = llvm.parse_assembly(str(names)).as_bitcode()
        return self.name, "object", (self._get_compiled_object(), bitcode)


class _PartLibrary(_WholeLibrary):
    def _optimize_final_module(self) -> None:
        """Left to the caller."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WholeCompiler(compiler.Compiler):
    library: type[_WholeLibrary] = _WholeLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)  # type: ignore[no-untyped-call]


class _PartCompiler(_WholeCompiler):
    library = _PartLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.flags.no_compile = True
        return super().compile_extra(function)


class Part(registry.CPUDispatcher):
    """A kernel as other kernels call it. It has no machine code of its own."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        # A copy, since numba would take a call from the `Whole` for the function calling itself.
        copy = FunctionType(
            function.__code__,
            function.__globals__,
            None,
            function.__defaults__,
            function.__closure__,
        )
        super().__init__(copy, {}, options | _INSIDE_ONLY, _PartCompiler)
        is_recursive = function.__name__ in function.__code__.co_names
        self._declared = (
            _NUMBERS.get(function.__annotations__.get("return")) if is_recursive else None
        )

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(*_without_constants(args, kws))

    def fold_argument_types(self, args: Any, kws: Any) -> Any:
        """Asked at each recursive call, whose type numba finds by typing the function again."""
        signature, args = super().fold_argument_types(*_without_constants(args, kws))
        if self._declared and (frame := self.typingctx.callstack.match(self.py_func, args)):
            frame.typeinfer.return_types_from_partial = lambda: self._declared
        return signature, args

    def compile(self, args: Any) -> Any:
        return super().compile(self._declared(*args) if self._declared else args)

    def add_overload(self, result: Any) -> None:
        returned = self.targetctx.data_model_manager[result.signature.return_type]
        if not self.targetoptions["_nrt"] and returned.contains_nrt_meminfo():
            raise TypeError(f"{self} counts no references, so it cannot return an array.")
        result = result._replace(entry_point=object())  # by which its callers look it up
        self.targetctx.insert_user_function(result.entry_point, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result


class Whole(registry.CPUDispatcher):
    """A kernel as Python calls it."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        self._part = Part(function, options)
        super().__init__(function, {}, options | {"no_cfunc_wrapper": True}, _WholeCompiler)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_

    def __reduce__(self) -> Any:
        """By name, so that a worker process finds it in its own cache."""
        return self.py_func.__qualname__


def _without_constants(args: Any, kws: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """A constant argument is like any other of its type, so it needs no version of its own."""
    named = {name: types.unliteral(value) for name, value in dict(kws).items()}
    return tuple(map(types.unliteral, args)), named
