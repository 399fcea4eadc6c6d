"""The command line. Commands import what they need when they run, to keep `--help` quick."""

import gc
import logging
import sys
import warnings

from forewarn.cli.app import app
from forewarn.cli.console import say
from forewarn.errors import ClusterError, InputError, InputWarning
from forewarn.startup import start_quickly


def main() -> None:
    start_quickly()
    log = logging.getLogger("forewarn")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    warnings.simplefilter("ignore", InputWarning)  # They are shown after the summary.
    try:
        app(prog_name="forewarn")
    except (InputError, ClusterError) as error:
        say(f"Error: {error}")
        sys.exit(1)
    finally:
        gc.freeze()
