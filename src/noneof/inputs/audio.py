"""WAV and FLAC files to mono samples."""

from pathlib import Path

import numpy as np

from noneof.errors import UnreadableError, require
from noneof.support.arrays import Array

SAMPLE_RATE = 16_000
WINDOW_SECONDS = 30


def read_sound(path: Path, seconds: int) -> tuple[Array, bool]:
    """Up to so many seconds at `SAMPLE_RATE`, and whether more was left."""
    require("speech", "soundfile")
    import soundfile
    from scipy.signal import resample_poly

    try:
        with soundfile.SoundFile(path) as file:
            rate, frames = file.samplerate, file.frames
            samples = file.read(seconds * rate, dtype="float32", always_2d=True).mean(axis=1)
    except soundfile.SoundFileError:
        raise UnreadableError("the file is damaged, or is not WAV or FLAC; convert it") from None
    if len(samples) < rate / 10 or not samples.any() or not np.isfinite(samples).all():
        raise UnreadableError("the recording is silent, or under a tenth of a second")
    return resample_poly(samples, SAMPLE_RATE, rate).astype(np.float32), frames > seconds * rate
