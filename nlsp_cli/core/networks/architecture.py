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
    np.clip(inputs.T, -LARGEST_INPUT, LARGEST_INPUT, out=columns[:-1])
    return columns


def _product(stack: Array, other: Array) -> Array:
    """stack @ other. Where the members share `other`, one tall product reads it only once."""
    if other.ndim == 3:
        return stack @ other
    members, units, inner = stack.shape
    return (stack.reshape(members * units, inner) @ other).reshape(members, units, other.shape[1])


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
        sums = _product(self.layers(weights)[0], columns)
        return np.tanh(sums, out=sums)

    def forward(self, weights: Array, columns: Array) -> tuple[Array, Array]:
        """(M, W), (D + 1, N) -> hidden activity (M, H, N) and outputs (M, K, N)."""
        activity, second = self.activity(weights, columns), self.layers(weights)[1]
        outputs = second[..., : self.hidden] @ activity
        direct = second[..., self.hidden :]
        outputs += _product(direct, columns) if self.linear else direct
        return activity, outputs

    def gradient(self, weights: Array, columns: Array, activity: Array, errors: Array) -> Array:
        """Jᵀe by back-propagation, for errors (M, K, N). -> (M, W)."""
        gradient = np.empty_like(weights)
        first, second = self.layers(gradient)
        second[..., : self.hidden] = errors @ activity.mT
        second[..., self.hidden :] = _product(errors, columns[-self.direct :].T)
        outgoing = self.layers(weights)[1][..., : self.hidden].mT
        backward = activity * activity
        np.subtract(1, backward, out=backward)
        if self.outputs == 1:
            backward *= errors
            first[:] = outgoing * _product(backward, columns.T)
        else:
            backward *= outgoing @ errors
            first[:] = _product(backward, columns.T)
        return gradient

    def jacobian(self, weights: Array, columns: Array, activity: Array) -> Array:
        """∂y/∂w of a network with one output. -> (M, W, N)."""
        ones = np.ones((len(weights), 1, activity.shape[2]), activity.dtype)
        return Jacobian.of(self, weights, columns, activity, ones).dense()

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


@dataclass(frozen=True)
class Jacobian:
    """J = ∂(c·y)/∂w, where each row has its own direction c among the outputs.

    It is kept in factors: the entry for a weight is its unit's signal times its input.
    """

    network: Architecture
    columns: Array  # (D + 1, N), or (M, D + 1, N)
    activity: Array  # (M, H, N)
    signals: Array  # (M, H + K, N): ∂(c·y) over each hidden unit's summed input, and then c

    @classmethod
    def of(
        cls,
        network: Architecture,
        weights: Array,
        columns: Array,
        activity: Array,
        directions: Array,
    ) -> "Jacobian":
        """`directions` is c, (M, K, N)."""
        members, hidden, rows = activity.shape
        signals = np.empty((members, hidden + network.outputs, rows), activity.dtype)
        of_hidden, signals[:, hidden:] = signals[:, :hidden], directions
        outgoing = network.layers(weights)[1][..., :hidden].mT
        np.subtract(1, activity * activity, out=of_hidden)
        of_hidden *= outgoing * directions if network.outputs == 1 else outgoing @ directions
        return cls(network, columns, activity, signals)

    def dense(self) -> Array:
        """Jᵀ written out. -> (M, W, N)."""
        network, (members, hidden, rows) = self.network, self.activity.shape
        written = np.empty((members, network.size, rows), self.activity.dtype)
        split = network.first_layer_size
        first = written[:, :split].reshape(members, hidden, network.inputs + 1, rows)
        second = written[:, split:].reshape(members, network.outputs, -1, rows)
        np.einsum("...hn,...dn->...hdn", self.signals[:, :hidden], self.columns, out=first)
        directions, direct = self.signals[:, hidden:, None], slice(-network.direct, None)
        np.multiply(directions, self.activity[:, None], out=second[:, :, :hidden])
        np.multiply(directions, self.columns[..., None, direct, :], out=second[:, :, hidden:])
        return written

    def times(self, vectors: Array) -> Array:
        """J v. (M, W) -> (M, N)."""
        network, hidden = self.network, self.network.hidden
        first, second = network.layers(vectors)
        from_columns = np.zeros((*self.signals.shape[:2], network.inputs + 1), vectors.dtype)
        from_columns[:, :hidden] = first
        from_columns[:, hidden:, -network.direct :] = second[..., hidden:]
        sums = _product(from_columns, self.columns)
        sums[:, hidden:] += second[..., :hidden] @ self.activity
        return np.einsum("mun,mun->mn", sums, self.signals)

    def transposed_times(self, by_row: Array) -> Array:
        """Jᵀ u. (M, N) -> (M, W)."""
        network, hidden = self.network, self.network.hidden
        signals = self.signals * by_row[:, None]
        from_columns = _product(signals, self.columns.mT)
        result = np.empty((len(by_row), network.size), signals.dtype)
        first, second = network.layers(result)
        first[:] = from_columns[:, :hidden]
        second[..., :hidden] = signals[:, hidden:] @ self.activity.mT
        second[..., hidden:] = from_columns[:, hidden:, -network.direct :]
        return result
