"""Styles and FVD forecasts for a whole recording, made once from the past alone and shared through the cache."""

from typing import NamedTuple

import numpy as np

from hetenv import cache
from hetenv.forecasting.fvd import Forecast, roll_out, steps_of
from hetenv.forecasting.models import DriverModel
from hetenv.forecasting.styles import identify
from hetenv.traffic.recording import Recording


class Perception(NamedTuple):
    """For the rows of `Recording.seen`."""

    style: np.ndarray  # float32 index into STYLES
    forecast: Forecast


def perceive(recording: Recording, model: DriverModel, seconds: tuple[float, ...]) -> Perception:
    """With personalized forecasts for now and each of `seconds` ahead."""

    def build() -> cache.Entry:
        style = cache.frozen(identify(recording, model.forest))
        forecast = roll_out(recording.seen, style, model.personalized, steps_of((0, *seconds)))
        return cache.Entry({"style": style, **forecast._asdict()})

    arrays = cache.fetch(
        cache.digest(cache.code_digest(__name__), recording.key, model.checksum, seconds), build
    ).arrays
    return Perception(arrays["style"], Forecast(arrays["x"], arrays["vx"]))
