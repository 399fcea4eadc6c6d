"""Made-up recordings."""

import io

import av
import numpy as np

RATE = 16_000


def cough(seed, *, hoarse=0.0, seconds=0.6, rate=RATE):
    """A burst of noise. A hoarse one has a tone in it."""
    rng = np.random.default_rng(seed)
    times = np.arange(int(seconds * rate)) / rate
    sound = rng.normal(0, 0.1, len(times)) + hoarse * 0.1 * np.sin(2 * np.pi * 700 * times)
    return (sound * (0.1 + np.exp(-rng.uniform(2, 8) * times))).astype(np.float32)


def encoded(samples, container="wav", codec="pcm_s16le", rate=RATE):
    """`samples` are one channel, or a row for each."""
    channels, data = np.atleast_2d(samples).astype(np.float32), io.BytesIO()
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(channels)]
    with av.open(data, "w", container) as file:
        stream = file.add_stream(codec, rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels), "fltp", layout)
        frame.sample_rate = rate
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return data.getvalue()
