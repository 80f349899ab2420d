"""The `gridlift` command. Command modules import heavy dependencies only when the command runs."""

import atexit
import gc
import os
import signal
import sys
from typing import NoReturn

import click

from gridlift import __version__
from gridlift.cli import parameters
from gridlift.cli.batch import run_batch, run_export
from gridlift.cli.collect import run_collect
from gridlift.cli.compile import run_compile
from gridlift.cli.console import ARGUMENT_ENCODING_MESSAGE, EXIT_FAILURE, prepare_streams, print_message, write_stdout
from gridlift.cli.crawl import run_crawl
from gridlift.cli.eval import run_eval
from gridlift.cli.extract import run_extract
from gridlift.cli.inspect import run_inspect
from gridlift.cli.review import run_review
from gridlift.cli.search import run_search
from gridlift.cli.show import run_show
from gridlift.cli.sql import run_sql
from gridlift.cli.text import run_text
from gridlift.errors import GridliftError
from gridlift.garbage_collection import GC_THRESHOLD


class _CommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the commands in registration order, not alphabetically."""
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)


@click.group(
    cls=_CommandGroup,
    invoke_without_command=True,
    subcommand_metavar="COMMAND ...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True},
)
@click.option("--version", is_flag=True, help="Show the version.")
@parameters.verbose
@click.pass_context
def app(context: click.Context, version: bool) -> None:
    """Extract tables and main text from PDF, Office files, web pages and scans as validated, typed data.

    Exit status: 0 all input was read; 1 some pages or files failed, and the others were written; 2 invalid usage, or
    no input could be read.
    """
    if version:
        write_stdout(f"gridlift {__version__}\n".encode())
        context.exit()
    if context.invoked_subcommand is None:
        print_message(context.get_help(), one_line=False)
        context.exit(EXIT_FAILURE)


_COMMANDS = {
    "extract": run_extract,
    "text": run_text,
    "inspect": run_inspect,
    "show": run_show,
    "review": run_review,
    "batch": run_batch,
    "collect": run_collect,
    "sql": run_sql,
    "search": run_search,
    "export": run_export,
    "crawl": run_crawl,
    "eval": run_eval,
    "compile": run_compile,
}
for name, callback in _COMMANDS.items():
    parameters.verbose(app.command(name)(callback))


def main() -> NoReturn:
    # Imports create little garbage, and collecting during imports and at exit costs a tenth of a short run.
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    # No matrix product needs threads, and OpenBLAS would start one on each core that spins for 0.1 seconds.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    prepare_streams()
    # Unwind the stack as for Ctrl-C, so that workers are stopped and temporary files are removed.
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    try:
        sys.exit(app(prog_name="gridlift", standalone_mode=False) or 0)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        print_message(
            f"gridlift: {error.format_message()} See '{context.command_path if context else 'gridlift'} --help'."
        )
    except GridliftError as error:
        print_message(f"gridlift: {error}")
    except MemoryError:
        print_message("gridlift: out of memory; read fewer pages at a time with --pages")
    except UnicodeEncodeError:
        print_message(ARGUMENT_ENCODING_MESSAGE)
    except Exception as error:
        if os.environ.get("GRIDLIFT_TRACEBACK"):
            raise
        print_message(f"gridlift: internal error ({error!r}); please report it with the output of GRIDLIFT_TRACEBACK=1")
    sys.exit(EXIT_FAILURE)
