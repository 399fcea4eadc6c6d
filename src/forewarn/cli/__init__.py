"""The command line. Commands import what they need when they run, to keep `--help` quick."""

import gc
import logging
import signal
import sys
import warnings

from forewarn.cli.app import app
from forewarn.cli.console import say
from forewarn.errors import ClusterError, InputError, InputWarning
from forewarn.startup import start_quickly


def main() -> None:
    start_quickly()
    # Stop as for Ctrl-C, so that drafts are removed and child processes end.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log = logging.getLogger("forewarn")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    warnings.simplefilter("ignore", InputWarning)  # They are shown after the summary.
    try:
        app(prog_name="forewarn")
    except (InputError, ClusterError) as error:
        say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        say("Error: There is not enough memory for these tables. Parquet files take the least.")
        sys.exit(1)
    finally:
        gc.freeze()
