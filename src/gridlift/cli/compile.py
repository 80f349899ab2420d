"""`gridlift compile`."""

from importlib import import_module

from gridlift.cli import console
from gridlift.errors import OutputError

_FORMAT_INDEPENDENT_MODULES = ("gridlift.api", "gridlift.assembly.page_blocks", "gridlift.export.markdown")


def run_compile() -> None:
    """Compile the kernels now, as when building an image.

    Otherwise the first PDF, image or web page compiles them. Later runs need only read access to the result.
    """
    from gridlift.backends.registry import BACKENDS
    from gridlift.datamodel.lazy_pattern import compile_imported_patterns
    from gridlift.jit.kernels import find_cache_directories
    from gridlift.pipeline.warmup import warm_up_kernels

    # An import registers the kernels and patterns of a module.
    for spec in BACKENDS:
        spec.load_class()
    for module in _FORMAT_INDEPENDENT_MODULES:
        import_module(module)
    warm_up_kernels()
    compile_imported_patterns()
    if not (directories := find_cache_directories()):
        raise OutputError("the kernels could not be saved; set NUMBA_CACHE_DIR to a writable directory")
    console.print_message(f"The kernels are compiled, and cached under {' and '.join(directories)}")
