"""A stack of one-hidden-layer tanh networks: y = V (tanh(U (x, 1)), x, 1).

The x beside the hidden units is the linear part, which a plain network lacks. Rows run along the
last axis of every array here, which keeps NumPy's inner loops long.
"""

from dataclasses import dataclass

import numpy as np

from nlsp_cli.core import Array

LARGEST_INPUT = 1e15  # its square is finite in single precision


def as_columns(inputs: Array, dtype: type = np.float32) -> Array:
    """Inputs as the networks take them, with the constant last. (N, D) -> (D + 1, N)."""
    columns: Array = np.ones((inputs.shape[1] + 1, len(inputs)), dtype)
    columns[:-1] = np.clip(inputs.T, -LARGEST_INPUT, LARGEST_INPUT)
    return columns


@dataclass(frozen=True)
class Layer:
    """One layer's part of the Jacobian: ∂y/∂w for the weight from i to u is signal_u × input_i."""

    signals: Array  # (M, U, N)
    inputs: Array  # (M, I, N), or (I, N) where the members share them

    @property
    def size(self) -> int:
        return int(self.signals.shape[1] * self.inputs.shape[-2])


def dense(layers: list[Layer]) -> Array:
    """The Jacobian written out. -> (M, W, N)."""
    members, _, rows = layers[0].signals.shape
    size = sum(layer.size for layer in layers)
    jacobian, first = np.empty((members, size, rows), layers[0].signals.dtype), 0
    for layer in layers:
        part = jacobian[:, first : first + layer.size]
        shape = (members, layer.signals.shape[1], layer.inputs.shape[-2], rows)
        np.einsum("...un,...in->...uin", layer.signals, layer.inputs, out=part.reshape(shape))
        first += layer.size
    return jacobian


@dataclass(frozen=True)
class Architecture:
    """Layer sizes. A member's weights are one flat vector: U row by row, then V."""

    inputs: int
    hidden: int
    outputs: int = 1
    linear: bool = False  # whether the inputs also reach the outputs directly

    @classmethod
    def for_classes(
        cls, inputs: int, hidden: int, classes: int, linear: bool = True
    ) -> "Architecture":
        """One output serves values (0 classes) or two classes. More classes have one each."""
        return cls(inputs, hidden, classes if classes > 2 else 1, linear)

    @property
    def first_layer_size(self) -> int:
        return self.hidden * (self.inputs + 1)

    @property
    def direct(self) -> int:
        """How many of the columns, counted from the last, reach the outputs directly."""
        return self.inputs + 1 if self.linear else 1

    @property
    def size(self) -> int:
        return self.first_layer_size + self.outputs * (self.hidden + self.direct)

    def layers(self, weights: Array) -> tuple[Array, Array]:
        """Views of (M, W) weights as U (M, H, D + 1) and V (M, K, H + direct)."""
        split, members = self.first_layer_size, len(weights)
        return (
            weights[:, :split].reshape(members, self.hidden, self.inputs + 1),
            weights[:, split:].reshape(members, self.outputs, self.hidden + self.direct),
        )

    def slopes(self, weights: Array) -> Array:
        """A view of the linear part's slopes, of which a plain network has none. -> (M, K, D)."""
        return self.layers(weights)[1][..., self.hidden : -1]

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
        self.slopes(weights)[:] = 0
        return weights

    def activity(self, weights: Array, columns: Array) -> Array:
        """The hidden units' outputs. (M, W) and (D + 1, N), or (M, D + 1, N) -> (M, H, N)."""
        sums = self.layers(weights)[0] @ columns
        return np.tanh(sums, out=sums)

    def forward(self, weights: Array, columns: Array) -> tuple[Array, Array]:
        """(M, W), (D + 1, N) -> hidden activity (M, H, N) and outputs (M, K, N)."""
        activity, second = self.activity(weights, columns), self.layers(weights)[1]
        outputs = second[..., : self.hidden] @ activity
        outputs += second[..., self.hidden :] @ columns if self.linear else second[..., -1:]
        return activity, outputs

    def gradient(self, weights: Array, columns: Array, activity: Array, errors: Array) -> Array:
        """Jᵀe by back-propagation, for errors (M, K, N). -> (M, W)."""
        gradient = np.empty_like(weights)
        first, second = self.layers(gradient)
        second[..., : self.hidden] = errors @ activity.mT
        second[..., self.hidden :] = errors @ columns[-self.direct :].T
        outgoing = self.layers(weights)[1][..., : self.hidden].mT
        backward = activity * activity
        np.subtract(1, backward, out=backward)
        if self.outputs == 1:
            backward *= errors
            first[:] = outgoing * (backward @ columns.T)
        else:
            backward *= outgoing @ errors
            first[:] = backward @ columns.T
        return gradient

    def factors(
        self, weights: Array, columns: Array, activity: Array, directions: Array
    ) -> list[Layer]:
        """∂(c·y)/∂w, layer by layer, where each row has its own direction c (M, K, N)."""
        members, hidden, rows = activity.shape
        features = np.empty((members, hidden + self.direct, rows), activity.dtype)
        features[:, :hidden] = activity
        features[:, hidden:] = columns[..., -self.direct :, :]
        signals = self._signals(weights, activity, directions)
        return [Layer(signals, columns), Layer(directions, features)]

    def jacobian(self, weights: Array, columns: Array, activity: Array) -> Array:
        """∂y/∂w of a network with one output. -> (M, W, N)."""
        ones = np.ones((len(weights), 1, activity.shape[2]), activity.dtype)
        return dense(self.factors(weights, columns, activity, ones))

    def input_slopes(self, weights: Array, activity: Array, directions: Array) -> Array:
        """∂(c·y)/∂x at each row, for directions c (M, K, N). -> (M, D, N)."""
        first = self.layers(weights)[0][..., :-1]
        slopes = first.mT @ self._signals(weights, activity, directions)
        return slopes + self.slopes(weights).mT @ directions if self.linear else slopes

    def groups(self, each_input: bool = False) -> Array:
        """Which weights share a penalty under the evidence, numbered from 0. -> (W,).

        The linear part has a penalty apart from the rest, whose group comes last. With
        `each_input` (relevance determination) all the weights from input d are group d instead.
        """
        groups = np.full((1, self.size), self.inputs if each_input else int(self.linear))
        if each_input:
            self.layers(groups)[0][..., :-1] = np.arange(self.inputs)
        if self.linear:
            self.slopes(groups)[:] = np.arange(self.inputs) if each_input else 0
        return groups[0]

    def _signals(self, weights: Array, activity: Array, directions: Array) -> Array:
        """∂(c·y) over each hidden unit's summed input. -> (M, H, N)."""
        outgoing = self.layers(weights)[1][..., : self.hidden].mT
        signals = 1 - activity * activity
        signals *= outgoing * directions if self.outputs == 1 else outgoing @ directions
        return signals
