"""Optimising a kernel and all that it calls as one program.

numba optimises each function together with copies of everything that it calls, and turns that into
machine code, so a helper five calls deep is compiled six times. Only the kernel's code ever runs.
Here the other functions stay as LLVM code until the kernel links them, once each.

This rests on numba's internals, and leaves a process unable to run what it compiles. So it is only
for the child that fills the cache.
"""

import gc
from collections.abc import Container
from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler, registry, runtime


def link_whole(kernels: Container[str]) -> None:
    """From now on, make machine code only for the functions with these qualified names."""

    class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
        _linking_libraries: list[Any]

        def finalize(self) -> None:
            if self.name in kernels:
                _link(self._final_module, self._linking_libraries)
                self._linking_libraries = []
                super().finalize()
            self._finalized = True

        def get_pointer_to_function(self, name: str) -> int:
            return 0

    gc.disable()  # Nearly all that numba makes stays in use.
    context = registry.cpu_target.target_context
    context.refresh()
    runtime.rtsys.initialize(context)  # numba's own runtime does need machine code.
    generator = context.codegen()
    generator._library_class = Library
    generator.set_env = lambda name, environment: None  # Loading the kernel does this.
    type(context).create_cfunc_wrapper = lambda *arguments: None  # Nothing is called from C.
    # Each look-up of an overload compares flags, which numba reads one property at a time.
    defaults = compiler.Flags().values()
    compiler.Flags.values = lambda flags: defaults | flags._values


def _link(module: Any, libraries: list[Any]) -> None:
    """Add all that the libraries define or need. It is private, so that LLVM may reshape it."""
    own = {function.name for function in module.functions if not function.is_declaration}
    # A definition that nothing calls yet is dropped, so callers must come before what they call.
    for library in _callers_first(libraries):
        module.link_in(library._get_module_for_linking(), preserve=True)
    for function in module.functions:
        # numba finds its reference counting by name, to prune it.
        if not (function.is_declaration or function.name in own or function.name[:4] == "NRT_"):
            function.linkage = Linkage.internal


def _callers_first(libraries: list[Any]) -> list[Any]:
    order: dict[Any, None] = {}

    def visit(library: Any) -> None:
        if library not in order:
            for callee in library._linking_libraries:
                visit(callee)
            order[library] = None

    for library in libraries:
        visit(library)
    return list(reversed(order))
