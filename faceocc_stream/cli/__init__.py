"""The `faceocc` command. Each public module of this package defines one subcommand, as `command`.

Those modules import their heavy dependencies inside the command's body, which keeps `--help` quick.
"""

import importlib
import os
import pkgutil
import signal
import sys
from functools import partial
from typing import Any

import click

from faceocc_stream.errors import FaceoccError
from faceocc_stream.net.addresses import without_logins


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(__path__))
        return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has left
        except click.UsageError as error:
            if (hidden := without_logins(error.format_message())) == error.format_message():
                raise
            raise click.UsageError(hidden, error.ctx) from None  # it quotes a stray argument
        except (FaceoccError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="faceocc-stream")
def main() -> None:
    """Name enrolled people on camera, even when no single frame shows the whole face."""
    use_one_thread()
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that drafts and temporary folders are removed
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda number, _: sys.exit(128 + number))
            click.get_current_context().call_on_close(partial(signal.signal, number, signal.SIG_DFL))


def use_one_thread() -> None:
    """Work is spread over processes, and thread pools inside each would only fight and spin.

    The libraries read these variables when they are first imported.
    """
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
