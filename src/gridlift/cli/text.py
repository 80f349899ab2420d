"""`gridlift text`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import option

from gridlift.cli import console, directory_output, parameters
from gridlift.errors import UsageError

if TYPE_CHECKING:
    from gridlift.datamodel.document import Document
    from gridlift.pipeline.extraction import Extraction


@parameters.sources
@parameters.build_output_option("Output file instead of stdout. DIR/ writes one file per input.", type=str)
@parameters.build_format_option(
    "txt",
    "md",
    "jsonl",
    help="md keeps structure and tables; jsonl has one chunk per line. By default, the suffix of -o, or txt.",
)
@option("--images", is_flag=True, help="Save the figures beside the Markdown file NAME.md, in NAME_images/.")
@option("--max-chars", type=int, metavar="N", help="The length limit of a chunk, for jsonl. By default 2000.")
@option("--tags", is_flag=True, help="Mark each change of font and size.")
@parameters.pages
@parameters.build_area_option("Extract only this area")
@parameters.password
@parameters.ocr
@parameters.workers
@parameters.reviewed
def run_text(
    sources: Sequence[str],
    output: str | None,
    format: str | None,
    images: bool,
    max_chars: int | None,
    tags: bool,
    **extraction_options: Any,
) -> None:
    """Print the main text in reading order.

    INPUT is the path or URL of a PDF, Office file, web page or image, or - for stdin.
    """
    from gridlift.pipeline.early_start import start_early_worker

    start_early_worker(sources[0], extraction_options["workers"])

    from gridlift.pipeline.extraction import Extraction

    is_directory = bool(output and directory_output.is_directory(output))
    suffix = Path(output).suffix.lower() if output and not is_directory else ""
    format = format or {".md": "md", ".jsonl": "jsonl"}.get(suffix, "md" if images else "txt")
    if images and not (output and format == "md"):
        raise UsageError("--images requires a Markdown file to save them beside; pass -o NAME.md or -o DIR/")
    if max_chars is not None and format != "jsonl":
        raise UsageError("--max-chars applies only to chunks; pass --format jsonl")
    if tags and format == "jsonl":
        raise UsageError("--tags does not apply to --format jsonl; omit it")

    def convert_source(source: str, path: Path | None) -> None:
        console.check_output(path, source)
        extraction = Extraction(parameters.resolve_source(source), areas_are_tables=False, **extraction_options)
        document = console.run_extraction(extraction)
        if format == "jsonl":
            from gridlift.export.chunks import render_chunks

            data = render_chunks(document, max_chars)
        else:
            from gridlift.export.text import render_text

            image_paths = _save_images(document, extraction, path) if images and path else None
            data = render_text(document, markdown=format == "md", tags=tags, image_paths=image_paths).encode()
        console.write_output(data, path)
        if not document.text:
            console.print_message(f"{document.source}: no text was found")
        console.exit_on_failures(document)

    if output and is_directory:
        directory_output.write_output_files(sources, Path(output), format, convert_source)
    elif len(sources) == 1:
        convert_source(sources[0], None if output is None else Path(output))
    else:
        raise UsageError("several inputs require one output file each; pass a directory, as in -o texts/")


def _save_images(document: "Document", extraction: "Extraction", markdown_path: Path) -> dict[str, Path]:
    """Save the images of `document`, and return their paths relative to `markdown_path`."""
    from gridlift.pipeline.figure_images import write_images

    paths = write_images(document, extraction, markdown_path.with_name(f"{markdown_path.stem}_images"))
    return {key: path.relative_to(markdown_path.parent) for key, path in paths.items()}
