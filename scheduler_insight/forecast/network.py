"""Three small neural networks that learn quantiles one batch at a time. Their mean is steadier than any one."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.97], dtype=np.float32)
NETWORKS, HIDDEN = 3, 48
RATE, DECAY = 0.004, 0.1
# Traits lie around this.
CENTRE = 0.7


class QuantileNetwork:
    def __init__(self, traits: int) -> None:
        random = np.random.default_rng(0)
        first = (
            random.normal(size=(NETWORKS, traits, HIDDEN)) / np.sqrt(traits),
            np.zeros((NETWORKS, 1, HIDDEN)),
            random.normal(size=(NETWORKS, HIDDEN, len(QUANTILES))) * 0.05,
            np.zeros((NETWORKS, 1, len(QUANTILES))) + QUANTILES * 4,
        )
        self._shapes, self._ends = [part.shape for part in first], np.cumsum([part.size for part in first])[:-1]
        weights = np.concatenate([part.ravel() for part in first])
        # The weights, their running mean, and the two moments of the Adam optimiser.
        self.state: Array = np.array([weights, weights, 0 * weights, 0 * weights], dtype=np.float32)
        self.steps = 0

    def predict(self, traits: Array) -> Array:
        into, bias, out, offset = self._layers(self.state[1])
        found: Array = (np.maximum((traits - CENTRE) @ into + bias, 0) @ out + offset).mean(axis=(0, 1))
        return found

    def learn(self, traits: Array, outcomes: Array) -> None:
        """One step against the pinball loss. Each network has a batch of its own."""
        weights, mean, first, second = self.state
        into, bias, out, offset = self._layers(weights)
        hidden = np.maximum((traits := traits - CENTRE) @ into + bias, 0)
        error = ((hidden @ out + offset > outcomes[..., None]) - QUANTILES) / outcomes.shape[1]
        back = (error @ out.transpose(0, 2, 1)) * (hidden > 0)
        parts = (traits.transpose(0, 2, 1) @ back, back.sum(1), hidden.transpose(0, 2, 1) @ error, error.sum(1))
        slope = np.concatenate([part.ravel() for part in parts])
        self.steps += 1
        first += 0.1 * (slope - first)
        second += 0.01 * (slope * slope - second)
        weights -= RATE * (first / (np.sqrt(second / (1 - 0.99**self.steps)) + 1e-6) + DECAY * weights)
        mean += 0.1 * (weights - mean)

    def _layers(self, weights: Array) -> list[Array]:
        return [part.reshape(shape) for part, shape in zip(np.split(weights, self._ends), self._shapes, strict=True)]
