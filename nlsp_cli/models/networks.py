"""Ensembles of networks in the user's units, trained in chunks on every core."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.evidence import first_penalty
from nlsp_cli.core.likelihoods import Gaussian, Likelihood, Logistic, Softmax
from nlsp_cli.core.linear_start import LinearStart
from nlsp_cli.core.network import Architecture, as_columns
from nlsp_cli.core.problem import BLOCK_ROWS, Problem
from nlsp_cli.core.scaling import Scaler, is_constant
from nlsp_cli.core.stored import stored
from nlsp_cli.core.training import Trained, train
from nlsp_cli.errors import InputError
from nlsp_cli.models.base import Fit, MembersFit, Model, Sample
from nlsp_cli.models.ensemble import Ensemble

CHUNK_NUMBERS = 6_000_000
MOST_WEIGHTS = 2_000
MOST_MEMBER_ROWS = 500_000_000
# Light enough to leave the fit alone; it keeps weights that the rows do not fix from running off.
LIGHT_PENALTY = 0.05
# The hidden units fit only what a line leaves, so their first λ shrinks with that share of the
# variance, to this power. At 1 they start on the noise too often, and at 0.5 they miss curves.
LIGHTENING = 0.75
# How far a network's log evidence may fall short of the line's. It is taken at one minimum of
# many, so it is too low, and without this weak curves are lost.
ALLOWANCE = 5.0
STOPPING_SHARE = 0.2
ABSENT_CLASS = 0.1  # a class with no training rows starts from the share of this much of a row


@stored("networks", "hidden", "weights", "input_scaler", "target_scaler", "linear", "classes")
@dataclass(frozen=True)
class Networks:
    """M networks with the scaling that they were trained under."""

    hidden: int
    weights: Array  # (M, W)
    input_scaler: Scaler
    target_scaler: Scaler  # for classes it gives logits; two classes need only the second's
    linear: bool
    classes: int

    @property
    def architecture(self) -> Architecture:
        inputs = len(self.input_scaler.mean)
        return Architecture.for_classes(inputs, self.hidden, self.classes, self.linear)

    def member_outputs(self, inputs: Array) -> Array:
        """Each member's values, or its probability of each class. (N, D) -> (M, N, K)."""
        # Double precision, so that a row's prediction does not depend on the rows beside it.
        columns = as_columns(self.input_scaler.apply(inputs), np.float64)
        outputs = self.architecture.forward(self.weights.astype(float), columns)[1]
        outputs = self.target_scaler.undo(outputs.mT)
        if self.classes == 2:
            outputs = np.concatenate([np.zeros_like(outputs), outputs], axis=2)
        return softmax(outputs, axis=2) if self.classes else outputs


@dataclass(frozen=True)
class NetworkFit(Fit[Ensemble[Networks]]):
    trained: Trained


@dataclass(frozen=True)
class NetworkMembersFit(MembersFit):
    trained: Trained


class Trainer:
    """Trains networks of one size on one sample, standardised once.

    Values get the Gaussian likelihood, and classes the logistic or softmax. With `linear`, the
    networks have a linear part beside their hidden units. With `ard`, the evidence gives each
    input a penalty of its own.
    """

    def __init__(self, sample: Sample, hidden: int, linear: bool = True, ard: bool = False) -> None:
        self.counts, self.rows = sample.weights, float(sample.counts.sum())
        likelihood, target_scaler, observed = _likelihood_of(sample)
        input_scaler = Scaler.of(sample.inputs, counts=self.counts)
        # Nothing is known of an input that never varied, so any later value of it is read as 0.
        scale = np.where(is_constant(sample.inputs), np.inf, input_scaler.scale)
        input_scaler = replace(input_scaler, scale=scale)
        self.untrained = Networks(
            hidden, np.empty(0), input_scaler, target_scaler, linear, sample.classes
        )
        self.architecture = self.untrained.architecture
        check_size(self.architecture)
        self.problem = Problem(
            self.architecture,
            likelihood,
            as_columns(input_scaler.apply(sample.inputs)),
            np.ascontiguousarray(observed.T, np.float32),
            ard,
        )

    def under(self, likelihood: Likelihood, observed: Array) -> "Trainer":
        """The same networks and rows under another likelihood. `observed` is (T, N)."""
        other = copy(self)
        other.problem = replace(
            self.problem, likelihood=likelihood, observed=observed.astype(np.float32)
        )
        return other

    def fit(
        self,
        members: int,
        rng: np.random.Generator,
        *,
        row_weights: Array | None = None,
        penalty: Array | float = LIGHT_PENALTY,
        by_evidence: bool = False,
        validation: Array | None = None,
        steep: bool = False,
        **options: Any,
    ) -> NetworkFit:
        """Train members from random starts. The other options are those of `core.training.train`.

        penalty: λ on the hidden units, for all or (M,). The linear part has ridge regression's.
        by_evidence: let the evidence set the penalties, beginning there.
        steep: start the members further apart.
        """
        network, penalties = self.architecture, np.full(members, penalty, float)
        start = network.random_weights(members, rng, steep)

        def train_chunk(chunk: slice) -> Trained:
            counts = self._counts(chunk, row_weights)
            line = LinearStart.of(self.problem, counts)
            first = np.repeat(penalties[chunk, None], self.problem.groups.max() + 1, axis=1)
            if network.linear and by_evidence:
                first *= line.unexplained[:, None] ** LIGHTENING
            if network.linear and not self.problem.each_input:
                first[:, 0] = line.penalty
            to_beat = np.maximum(line.log_gain - ALLOWANCE, 0) if network.linear else 0.0
            return train(
                self.problem,
                line.applied(network, start[chunk]),
                row_weights=counts,
                penalty=first,
                evidence_to_beat=to_beat if by_evidence else None,
                validation=None if validation is None else self._counts(chunk, validation),
                **options,
            )

        return self._gathered(train_chunk, members)

    def fit_by_evidence(
        self, members: int, rng: np.random.Generator, penalty: float | None = None, **options: Any
    ) -> NetworkFit:
        """`fit`, with penalties that the evidence sets, beginning at `penalty` or the usual."""
        penalty = penalty or first_penalty(self.architecture, self.rows)
        return self.fit(members, rng, penalty=penalty, by_evidence=True, **options)

    def resume(self, trained: Trained, iterations: int) -> NetworkFit:
        """Train members further by the evidence, from the weights and penalties they ended on."""

        def train_chunk(chunk: slice) -> Trained:
            return train(
                self.problem,
                trained.weights[chunk],
                row_weights=self._counts(chunk, None),
                penalty=trained.penalty[chunk],
                evidence_to_beat=0.0,
                iterations=iterations,
            )

        fit = self._gathered(train_chunk, len(trained.weights))
        return replace(fit, trained=trained.followed_by(fit.trained))

    def _counts(self, chunk: slice, row_weights: Array | None) -> Array | None:
        """How often each row counts for these members: the sample's weights times their own."""
        if self.counts is None:
            return None if row_weights is None else row_weights[chunk]
        own = np.ones((chunk.stop - chunk.start, 1)) if row_weights is None else row_weights[chunk]
        return own * self.counts

    def _gathered(self, train_chunk: Callable[[slice], Trained], members: int) -> NetworkFit:
        parts = parallel.each(train_chunk, self.chunks(members), "Training networks")
        trained = Trained.joined(parts)
        networks = replace(self.untrained, weights=trained.weights)
        return NetworkFit(Ensemble(networks, np.ones(members)), members, trained)

    def chunks(self, members: int) -> list[slice]:
        """Even shares of the members, each small enough to work within the cache."""
        problem, network = self.problem, self.architecture
        jacobian_rows = problem.guide_rows * problem.roots_each
        matrices = network.size * (jacobian_rows + 3 * network.size)
        if problem.in_rows:
            matrices = 8 * jacobian_rows**2  # four of them, in double precision
        activity = (3 * network.hidden + 4 * network.outputs) * min(problem.rows, BLOCK_ROWS)
        count = -(-members * (matrices + activity + problem.rows // 4) // CHUNK_NUMBERS)
        count = min(members, count + count % 2 if count > 1 else 1)  # even, to suit two cores
        return [slice(members * i // count, members * (i + 1) // count) for i in range(count)]


def _likelihood_of(sample: Sample) -> tuple[Likelihood, Scaler, Array]:
    """The usual likelihood, the scaling of its outputs, and the observations (N, T) as it wants."""
    targets = sample.encoded
    if not sample.classes:
        scaler = Scaler.of(targets, counts=sample.weights)
        return Gaussian(), scaler, scaler.apply(targets)
    log_counts = np.log(np.maximum(sample.counts @ targets, ABSENT_CLASS * sample.counts.min()))
    if sample.classes == 2:
        log_odds = np.diff(log_counts)
        return Logistic(log_odds), Scaler(log_odds, np.ones(1)), targets[:, 1:]
    return Softmax(log_counts), Scaler(log_counts, np.ones(sample.classes)), targets


def check_size(architecture: Architecture) -> None:
    if architecture.size <= MOST_WEIGHTS:
        return
    each_unit = architecture.inputs + 1 + architecture.outputs
    most = max(MOST_WEIGHTS - architecture.outputs * architecture.direct, 0) // each_unit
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


def spare_rows(sample: Sample, members: int, rng: np.random.Generator) -> Array:
    """Masks of the rows that each member does not train on. -> (M, N)."""
    spare = member_rows(members, len(sample), bool)
    for mask in spare:
        mask[:] = sample.scattered_hold_out(STOPPING_SHARE, rng)
    return spare


def fit_ensemble(
    sample: Sample, hidden: int, members: int, rng: np.random.Generator, alpha: float | None = None
) -> NetworkFit:
    """Networks from random starts, averaged.

    With a penalty `alpha` they are the notes' plain networks, trained until they converge. Without
    one, each has a linear part, and stops early on its own random fifth of the rows, taken in
    stretches if they are ordered.
    """
    sample = sample.checked()
    trainer = Trainer(sample, hidden, linear=alpha is None)
    if alpha is not None:
        return trainer.fit(
            members, rng, penalty=alpha, tolerance=None if alpha else 1e-4, steep=True
        )
    validation = spare_rows(sample, members, rng)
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
        fit = Trainer(sample, self.hidden, linear=self.stops_early).fit(
            len(counts), rng, row_weights=counts, penalty=self._penalty, validation=stopping
        )
        return NetworkMembersFit(fit.model.members, fit.networks, fit.trained)

    def reweighted(self, sample: Sample) -> Callable[[Array, np.random.Generator], NetworkFit]:
        trainer = Trainer(sample, self.hidden, linear=self.stops_early)
        return lambda counts, rng: trainer.fit(
            1, rng, row_weights=counts[None], penalty=self._penalty
        )

    def join(self, fitted: Sequence[Any]) -> Networks:
        weights = np.concatenate([ensemble.members.weights for ensemble in fitted])
        return replace(fitted[0].members, weights=weights)

    @property
    def _penalty(self) -> float:
        return LIGHT_PENALTY if self.alpha is None else self.alpha
