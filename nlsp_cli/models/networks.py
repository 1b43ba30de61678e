"""Ensembles of networks in the user's units, trained in chunks on every core."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.levenberg import BLOCK_ROWS, curvature_rows
from nlsp_cli.core.network import Architecture, as_columns
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.stored import stored
from nlsp_cli.core.training import Trained, train
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, MembersFit, Model, Sample, row_blocks
from nlsp_cli.models.ensemble import Ensemble

CHUNK_NUMBERS = 3_000_000
MOST_WEIGHTS = 2_000
MOST_MEMBER_ROWS = 500_000_000
# Light enough to leave the fit alone; it keeps weights that the rows do not fix from running off.
LIGHT_PENALTY = 0.05
STOPPING_SHARE = 0.2


@stored("networks", "hidden", "weights", "input_scaler", "target_scaler", "floor")
@dataclass(frozen=True)
class Networks:
    """M networks with the scaling that they were trained under."""

    hidden: int
    weights: Array  # (M, W)
    input_scaler: Scaler
    target_scaler: Scaler
    floor: float

    @property
    def architecture(self) -> Architecture:
        return Architecture(len(self.input_scaler.mean), self.hidden, len(self.target_scaler.mean))

    def columns(self, inputs: Array) -> Array:
        return as_columns(self.input_scaler.apply(inputs))

    def member_outputs(self, inputs: Array) -> Array:
        # Double precision, so that a row's prediction does not depend on the rows beside it.
        columns = as_columns(self.input_scaler.apply(inputs), np.float64)
        outputs = self.architecture.forward(self.weights.astype(float), columns)[1]
        return np.maximum(self.target_scaler.undo(outputs.mT), self.floor)

    def mean_slopes(self, inputs: Array) -> Array:
        """Each input's average effect on each output, in the user's units. (N, D) -> (M, K, D)."""
        total = sum(
            len(inputs[block])
            * self.architecture.mean_slopes(self.weights, self.columns(inputs[block]))
            for block in row_blocks(len(inputs), len(self.weights) * self.hidden)
        )
        return total / len(inputs) * self.target_scaler.scale[:, None] / self.input_scaler.scale


@dataclass(frozen=True)
class NetworkFit(Fit[Ensemble[Networks]]):
    trained: Trained


@dataclass(frozen=True)
class NetworkMembersFit(MembersFit):
    trained: Trained


class Trainer:
    """Trains networks of one size on one sample, standardised once."""

    def __init__(self, sample: Sample, hidden: int) -> None:
        targets, self.counts = sample.encoded, sample.weights
        self.architecture = Architecture(sample.inputs.shape[1], hidden, targets.shape[1])
        check_size(self.architecture)
        target_scaler = Scaler.of(targets, counts=self.counts)
        if sample.classes:
            target_scaler = replace(target_scaler, scale=np.full(sample.classes, 0.5))
        self.untrained = Networks(
            hidden,
            np.empty(0),
            Scaler.of(sample.inputs, counts=self.counts),
            target_scaler,
            sample.floor,
        )
        self.columns = self.untrained.columns(sample.inputs)
        self.targets = np.ascontiguousarray(target_scaler.apply(targets).T, np.float32)

    def fit(
        self,
        members: int,
        rng: np.random.Generator,
        *,
        row_weights: Array | None = None,
        penalty: Array | float = LIGHT_PENALTY,
        evidence_groups: Array | None = None,
        validation: Array | None = None,
        tolerance: float | None = None,
        steep: bool = False,
    ) -> NetworkFit:
        """Train members from random starts; the options are those of `core.training.train`."""
        start = self.architecture.random_weights(members, rng, steep)
        penalties = np.broadcast_to(penalty, members)
        if self.counts is not None:
            own = np.ones((members, 1)) if row_weights is None else row_weights
            row_weights = own * self.counts

        def train_chunk(chunk: slice) -> Trained:
            return train(
                self.architecture,
                start[chunk],
                self.columns,
                self.targets,
                row_weights=None if row_weights is None else row_weights[chunk],
                penalty=penalties[chunk],
                evidence_groups=evidence_groups,
                validation=None if validation is None else validation[chunk],
                tolerance=tolerance,
            )

        trained = Trained.joined(
            parallel.each(train_chunk, self.chunks(members), "Training networks")
        )
        networks = replace(self.untrained, weights=trained.weights)
        return NetworkFit(Ensemble(networks, np.ones(members)), members, trained)

    def chunks(self, members: int) -> list[slice]:
        """Even shares of the members, each small enough to work within the cache."""
        size, rows = self.architecture.size, self.columns.shape[1]
        numbers_each = (
            size * (curvature_rows(self.architecture, rows) + 3 * size)
            + 3 * self.architecture.hidden * min(rows, BLOCK_ROWS)
            + rows // 4
        )
        count = -(-members * numbers_each // CHUNK_NUMBERS)
        count = min(members, count + count % 2 if count > 1 else 1)
        return [slice(members * i // count, members * (i + 1) // count) for i in range(count)]


def check_size(architecture: Architecture) -> None:
    if architecture.size <= MOST_WEIGHTS:
        return
    each_unit = architecture.inputs + 1 + architecture.outputs
    most = (MOST_WEIGHTS - architecture.outputs) // each_unit
    remedy = (
        f"Use --hidden {most} or less" if most else "Choose fewer --predictors, or use the lasso"
    )
    raise InputError(
        f"--hidden {architecture.hidden} with {architecture.inputs:,} inputs makes "
        f"{architecture.size:,} weights; the limit for Levenberg-Marquardt is {MOST_WEIGHTS:,}. "
        f"{remedy}."
    )


def member_rows(members: int, rows: int, dtype: type) -> Array:
    """An empty (M, N) table of row weights or masks."""
    if members * rows > MOST_MEMBER_ROWS:
        raise InputError(
            f"--members {members:,} on {rows:,} rows is past the limit of {MOST_MEMBER_ROWS:,} "
            f"members × rows. Use --members {MOST_MEMBER_ROWS // rows:,} or less."
        )
    return np.zeros((members, rows), dtype)


def fit_ensemble(
    sample: Sample, hidden: int, members: int, rng: np.random.Generator, alpha: float | None = None
) -> NetworkFit:
    """Networks from random starts, averaged.

    With a penalty `alpha` each is trained until it converges. Without one, each stops early on its
    own random fifth of the rows, taken in stretches if they are ordered.
    """
    sample = sample.checked()
    trainer = Trainer(sample, hidden)
    if alpha is not None:
        return trainer.fit(
            members, rng, penalty=alpha, tolerance=None if alpha else 1e-4, steep=True
        )
    validation = member_rows(members, len(sample), bool)
    for mask in validation:
        mask[:] = sample.scattered_hold_out(STOPPING_SHARE, rng)
    return trainer.fit(members, rng, row_weights=~validation, validation=validation)


@dataclass(frozen=True)
class NetworkEnsemble(Model):
    """The settings of `fit_ensemble`. As a member of another ensemble, it is one network."""

    hidden: int = 8
    members: int = 10
    alpha: float | None = None
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> NetworkFit:
        return fit_ensemble(sample, self.hidden, self.members, rng, self.alpha)

    @property
    def stops_early(self) -> bool:
        return self.alpha is None

    def fit_members(
        self, sample: Sample, counts: Array, rng: np.random.Generator, stopping: Array | None = None
    ) -> NetworkMembersFit:
        fit = Trainer(sample, self.hidden).fit(
            len(counts), rng, row_weights=counts, penalty=self._penalty, validation=stopping
        )
        return NetworkMembersFit(fit.model.members, fit.networks, fit.trained)

    def reweighted(self, sample: Sample) -> Callable[[Array, np.random.Generator], NetworkFit]:
        trainer = Trainer(sample, self.hidden)
        return lambda counts, rng: trainer.fit(
            1, rng, row_weights=counts[None], penalty=self._penalty
        )

    def join(self, fitted: Sequence[Any]) -> Networks:
        weights = np.concatenate([ensemble.members.weights for ensemble in fitted])
        return replace(fitted[0].members, weights=weights)

    @property
    def _penalty(self) -> float:
        return LIGHT_PENALTY if self.alpha is None else self.alpha
