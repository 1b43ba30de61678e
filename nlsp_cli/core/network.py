"""A stack of one-hidden-layer tanh networks: y = V (tanh(U (x, 1)), 1).

Rows run along the last axis of every array here, which keeps NumPy's inner loops long.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nlsp_cli.core import Array


def as_columns(inputs: Array, dtype: type = np.float32) -> Array:
    """Inputs as the networks take them, with the constant last. (N, D) -> (D + 1, N)."""
    columns: Array = np.ones((inputs.shape[1] + 1, len(inputs)), dtype)
    columns[:-1] = np.clip(inputs.T, -1e15, 1e15)
    return columns


@dataclass(frozen=True)
class Architecture:
    """Layer sizes. A member's weights are one flat vector: U row by row, then V."""

    inputs: int
    hidden: int
    outputs: int = 1

    @property
    def first_layer_size(self) -> int:
        return self.hidden * (self.inputs + 1)

    @property
    def size(self) -> int:
        return self.first_layer_size + self.outputs * (self.hidden + 1)

    def layers(self, weights: Array) -> tuple[Array, Array]:
        """Views of (M, W) weights as U (M, H, D + 1) and V (M, K, H + 1)."""
        split, members = self.first_layer_size, len(weights)
        return (
            weights[:, :split].reshape(members, self.hidden, self.inputs + 1),
            weights[:, split:].reshape(members, self.outputs, self.hidden + 1),
        )

    def random_weights(self, members: int, rng: np.random.Generator, steep: bool = False) -> Array:
        """Starts whose units bend at random places among standardised inputs. -> (M, W).

        Slopes grow as H^(1/D), so that the units share out the range (Nguyen and Widrow). `steep`
        is their full slope, as in MATLAB: members then start, and end, further apart.
        """
        weights = rng.standard_normal((members, self.size), np.float32)
        first, second = self.layers(weights)
        first[..., :-1] /= np.sqrt(self.inputs)
        first *= max(1, (0.7 if steep else 0.2) * self.hidden ** (1 / self.inputs))
        second *= 0.1
        return weights

    def activity(self, weights: Array, columns: Array) -> Array:
        """The hidden units' outputs. (M, W) and (D + 1, N), or (M, D + 1, N) -> (M, H, N)."""
        sums = self.layers(weights)[0] @ columns
        return np.tanh(sums, out=sums)

    def forward(self, weights: Array, columns: Array) -> tuple[Array, Array]:
        """(M, W), (D + 1, N) -> hidden activity (M, H, N) and outputs (M, K, N)."""
        activity, second = self.activity(weights, columns), self.layers(weights)[1]
        outputs = second[..., :-1] @ activity
        outputs += second[..., -1:]
        return activity, outputs

    def gradient(self, weights: Array, columns: Array, activity: Array, errors: Array) -> Array:
        """Jᵀe by back-propagation, for errors (M, K, N). -> (M, W)."""
        gradient = np.empty_like(weights)
        first, second = self.layers(gradient)
        second[..., :-1] = errors @ activity.mT
        second[..., -1] = errors.sum(axis=2)
        outgoing = self.layers(weights)[1][..., :-1].mT
        backward = activity * activity
        np.subtract(1, backward, out=backward)
        if self.outputs == 1:
            backward *= errors
            first[:] = outgoing * (backward @ columns.T)
        else:
            backward *= outgoing @ errors
            first[:] = backward @ columns.T
        return gradient

    def jacobian(
        self, weights: Array, columns: Array, activity: Array, row_scale: Array | float = 1.0
    ) -> Array:
        """∂y/∂w of a network with one output, each row times `row_scale` (M, 1, N). -> (M, W, N).

        With several outputs, the factor that they all share: the Jacobian with V left out.
        """
        members, _, rows = activity.shape
        split = self.first_layer_size
        slopes = (1 - activity * activity) * row_scale
        if self.outputs == 1:
            slopes *= self.layers(weights)[1][..., :-1].mT
        jacobian = np.empty((members, split + self.hidden + 1, rows), activity.dtype)
        first = jacobian[:, :split].reshape(members, self.hidden, self.inputs + 1, rows)
        np.einsum("...hn,...dn->...hdn", slopes, columns, out=first)
        np.multiply(activity, row_scale, out=jacobian[:, split:-1])
        jacobian[:, -1:] = row_scale
        return jacobian

    def curvature(
        self, weights: Array, columns: Array, activity: Array, row_scale: Array | float = 1.0
    ) -> Array:
        """The Gauss-Newton matrix JᵀJ, summed over outputs. -> (M, W, W).

        The outputs' Jacobians differ only by constant factors, so one product over the rows
        serves any number of classes.
        """
        shared = self.jacobian(weights, columns, activity, row_scale)
        gram = shared @ shared.mT
        if self.outputs == 1:
            return gram
        outgoing = self.layers(weights)[1][..., :-1].repeat(self.inputs + 1, axis=2)
        own = np.eye(self.outputs, dtype=gram.dtype).repeat(self.hidden + 1, axis=1)
        factors = np.concatenate([outgoing, np.broadcast_to(own, (len(gram), *own.shape))], axis=2)
        return gram[:, self._shared_rows][:, :, self._shared_rows] * (factors.mT @ factors)

    def mean_slopes(self, weights: Array, columns: Array) -> Array:
        """∂y/∂x averaged over the rows. -> (M, K, D)."""
        first, second = self.layers(weights)
        steepness = 1 - (self.activity(weights, columns) ** 2).mean(axis=2)
        return (second[..., :-1] * steepness[:, None]) @ first[..., :-1]

    def input_groups(self) -> Array:
        """Each weight's group for relevance determination: its input, or D for the rest. (W,)."""
        groups = np.full(self.size, self.inputs)
        groups[: self.first_layer_size] = np.tile(np.arange(self.inputs + 1), self.hidden)
        return groups

    @cached_property
    def _shared_rows(self) -> Array:
        split = self.first_layer_size
        return np.r_[:split, np.tile(split + np.arange(self.hidden + 1), self.outputs)]
