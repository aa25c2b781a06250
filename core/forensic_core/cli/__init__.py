"""The `earmark` command. The engine is imported lazily, so that a command loads only what it uses."""

import atexit
import gc
import io
import sys
from typing import override

import click

from forensic_core.cli import compare, models, recordings, report, results, self_test, speaker_model, structure
from forensic_core.cli.terminal import print_message
from forensic_core.errors import report_error
from forensic_core.processes import use_worker_processes
lazy from forensic_core.cli.wildcards import expand_wildcards

_MODULES = (recordings, structure, compare, speaker_model, models, results, report, self_test)


class _CommandGroup(click.Group):
    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of the work, not alphabetically

    @override
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError:
            raise
        except Exception as error:
            print_message(f"Error: {report_error(error)}")
            ctx.exit(1)


@click.group(cls=_CommandGroup, commands=[*module.COMMANDS for module in _MODULES])
@click.version_option(package_name="earmark")
def earmark() -> None:
    """Audio forensics: which device, session or speaker does a recording come from?"""


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for names that the console's encoding lacks
    atexit.register(gc.freeze)  # the final collections would traverse every module's objects, for up to 0.2 s
    with use_worker_processes():
        earmark(expand_wildcards(sys.argv[1:]) if sys.platform == "win32" else None, prog_name="earmark")
