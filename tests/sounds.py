"""Made-up recordings."""

import io

import av
import numpy as np
import polars as pl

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


def recorded(folder, rows, name="recordings.csv"):
    """Write a file for each row, as hoarse as its column says, and the table beside them."""
    files = [f"{name}-{index}.wav" for index in range(rows.height)]
    for index, row in enumerate(rows.to_dicts()):
        rate = row.get("rate", 16_000)
        sound = cough(
            [len(name), index], hoarse=row["hoarse"], rate=rate, seconds=row.get("seconds", 0.6)
        )
        (folder / files[index]).write_bytes(encoded(sound, rate=rate))
    rows.drop("hoarse", "rate", "seconds", strict=False).with_columns(
        file=pl.Series(files)
    ).write_csv(folder / name)
    return folder / name


def one_each(count, **columns):
    return pl.DataFrame({"person": [f"P{n}" for n in range(count)], **columns})


def diary_of_coughs(folder):
    """Sixty people on five days, faintly hoarse on the two days before they fall sick."""
    rows = one_each(60, onset=np.arange(60) % 10).join(pl.DataFrame({"day": range(5)}), how="cross")
    day, onset = pl.col("day"), pl.col("onset")
    rows = rows.select(
        "person",
        time=pl.date(2026, 1, 20 + day),
        sick=pl.when(pl.int_range(pl.len()) % 17 > 0).then(day >= onset),
        hoarse=pl.when(day >= onset).then(1.0).when(day >= onset - 2).then(0.4).otherwise(0.0),
    )
    return recorded(folder, rows.filter(pl.int_range(pl.len()) % 11 > 0))
