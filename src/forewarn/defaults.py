"""Defaults that the command line and the library share."""

EXPOSURE_WINDOW = "14d"
TRANSMISSION = 0.8
BUFFER = "2d"
# For `reach`. Exposure scores are exact unless a tolerance is asked for.
SEND_TOLERANCE = 0.6

RANK_WINDOW = "28d"
DISEASE = "covid-19"
# The share of people infected that a score is taken to assume, unless it says otherwise.
BASELINE = 0.05
REPORT_ROWS = 100

# The share of real posts in which the author says that they are ill.
POST_PREVALENCE = 0.001
SECOND_STAGE = "distilbert/distilroberta-base"

RADIUS = 100.0
WITHIN = "1h"
MAX_PAIRS = 100_000_000

FRONT_ENDS = ("whisper", "logmel", "raw")
FRONT_END = "whisper"
WHISPER = "openai/whisper-tiny"
AUDIO_DAYS = 4
AUDIO_EPOCHS = 30

DATA_DIR = "forewarn-data"
DEMO_DATA_DIR = "forewarn-demo-data"
HOST = "127.0.0.1"
PORT = 8000
