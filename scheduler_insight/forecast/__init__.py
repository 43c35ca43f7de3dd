"""When a waiting job will start, learned from the waits before it. It needs no Django."""

from .forecaster import WaitForecaster, time_left

__all__ = ["WaitForecaster", "time_left"]
