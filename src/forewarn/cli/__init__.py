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
    # A model of the user's own may hold a transformer, whose library loads SciPy.
    words = {word.partition("=")[0] for word in sys.argv}
    start_quickly(with_scipy=not words.isdisjoint({"audio", "study", "train", "--model"}))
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
