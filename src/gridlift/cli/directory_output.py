"""`-o DIR/`: writes one output file per input."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from click.exceptions import Exit

from gridlift.cli import console
from gridlift.datamodel.lazy_pattern import compile_lazily
from gridlift.errors import OutputError, SourceError, UsageError

# Does not match the digits in `arxiv.org/pdf/2301.00001`.
_SUFFIX = compile_lazily(r"(?<=.)(?:\.[a-z][a-z\d]{1,4})?(?:\.gz)?$", re.IGNORECASE)


def is_directory(output: str) -> bool:
    """Return whether `output` is an existing directory, or ends with a slash."""
    # Unlike Path.is_dir, os.path.isdir accepts a name of any length.
    return output.endswith(("/", os.sep)) or os.path.isdir(output)  # noqa: PTH112


def write_output_files(
    sources: Sequence[str], output_directory: Path, suffix: str, convert: Callable[[str, Path], None]
) -> None:
    """Call `convert` for each of `sources` with its path in `output_directory`. A failure does not stop the others."""
    from gridlift.export.formatting import format_count

    paths = _prepare_output_paths(output_directory, sources, suffix)
    written_count = complete_count = 0
    for path, source in paths.items():
        try:
            convert(source, path)
            complete_count += 1
        except Exit:  # The failed pages were reported, and the other pages were written.
            pass
        except (SourceError, UsageError) as error:
            console.print_message(f"gridlift: {error}")
            continue
        written_count += 1
    console.print_message(f"wrote {written_count:,} of {format_count(len(paths), 'file')} to {output_directory}")
    if complete_count < len(paths):
        raise Exit(console.EXIT_PARTIAL if written_count else console.EXIT_FAILURE)


def _prepare_output_paths(output_directory: Path, sources: Sequence[str], suffix: str) -> dict[Path, str]:
    from gridlift.export.overwrite_guard import check_not_input, check_replaceable
    from gridlift.io.source import get_source_name

    paths: dict[Path, str] = {}
    source_by_name: dict[str, str] = {}  # Case-folded, as on Windows and macOS file systems.
    for source in sources:
        stem = _SUFFIX.sub("", Path(get_source_name(source) if "://" in source else source).name)
        path = output_directory / f"{stem}.{suffix}"
        if (other_source := source_by_name.setdefault(path.name.casefold(), source)) != source:
            raise UsageError(
                f"{get_source_name(other_source)} and {get_source_name(source)} would both be written to {path}; "
                "use separate output directories"
            )
        paths[path] = source
        check_replaceable(path)
    check_not_input(paths, sources)
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(
            f"{output_directory}: cannot be created ({error.strerror}); choose another directory"
        ) from error
    return paths
