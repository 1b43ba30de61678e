"""Networks, a Gaussian process and a linear model, mixed by how they do out of fold.

Models of different kinds make different errors, so their average gains more than that of
networks alone (notes, 8.7).
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core import Array
from nlsp_cli.core.averaging import mixing_weights
from nlsp_cli.core.least_squares import triangular_factor
from nlsp_cli.core.scaling import Scaler
from nlsp_cli.core.skew import Root, UnskewedInputs, typical_residuals
from nlsp_cli.core.stored import stored
from nlsp_cli.models.base import Fit, Fitted, Model, Sample, SeparateMembers
from nlsp_cli.models.bayesian import BayesianEnsemble
from nlsp_cli.models.calibration import calibrated
from nlsp_cli.models.ensemble import Ensemble
from nlsp_cli.models.fold_ensemble import checked_for_folds, fit_fold_ensemble
from nlsp_cli.models.gaussian_process import fit_process, widened
from nlsp_cli.models.linear import LinearModel
from nlsp_cli.models.out_of_fold import Trial, out_of_fold
from nlsp_cli.models.penalised import Ridge
from nlsp_cli.phrases import counted

FOLDS = 5
# A network's size: a weight for every few rows, but no more weights than train quickly.
ROWS_PER_WEIGHT, USUAL_WEIGHTS = 3, 200
# On a long table the processes take longer too, and larger networks repay their time.
ROWS_PER_EXTRA_WEIGHT, MOST_WEIGHTS = 12, 500
FEWEST_HIDDEN, MOST_HIDDEN = 2, 16
# Past this many inputs, that leaves too few units, so networks see principal components instead.
MOST_NETWORK_INPUTS, COMPONENTS = 40, 20
MOST_STEPPED_INPUTS = 200  # its distances are no matrix product, so are slow for many inputs
FAINTEST_COMPONENT = 1e-6  # of the first's size; a smaller one is rounding


@stored("on-root", "model", "root", "residuals", "balance")
@dataclass(frozen=True)
class OnRoot:
    """A model of a root of the target, which predicts the mean of the target itself."""

    model: Fitted
    root: Root
    residuals: Array  # (R,), typical of the root out of fold
    balance: float  # the factor that makes out-of-fold predictions sum to the targets

    def outputs(self, inputs: Array) -> Array:
        rooted = self.model.outputs(inputs)[:, 0]
        return self.balance * self.root.mean(rooted, self.residuals)[:, None]


@stored("on-components", "model", "projection")
@dataclass(frozen=True)
class OnComponents:
    """A model of the inputs' leading principal components."""

    model: Fitted
    projection: LinearModel

    def outputs(self, inputs: Array) -> Array:
        return self.model.outputs(self.projection.outputs(inputs))


@dataclass(frozen=True)
class Component:
    """One kind of model on the committee."""

    model: Fitted
    held_out: Array  # (N,), each training row's prediction by a fit that left it out
    description: str
    optimism: float = 1.0  # how much larger its errors on new rows are likely to be
    networks: int = 0


@dataclass(frozen=True)
class CommitteeFit(Fit[Fitted]):
    components: dict[str, Component]
    weights: Array  # (S,), in the order of the seats
    held_out: Array  # (N,), of the mixture, widened by its seats' optimism


@dataclass(frozen=True)
class Committee(Model):
    """hidden: the networks' hidden units; by default from the numbers of rows and inputs.
    members: how many networks. Each leaves out a fold, so it is rounded up to a multiple of five.
    distribution: the kind of noise, which is fitted to the mixture's out-of-fold residuals.
    """

    hidden: int | None = None
    members: int = FOLDS
    distribution: DistributionName = "auto"
    takes_weights: ClassVar[bool] = True

    def fit(self, sample: Sample, rng: np.random.Generator) -> CommitteeFit:
        sample = checked_for_folds(sample, "a committee", fewest=2)
        folds = sample.folds(FOLDS, rng)
        root = _helpful_root(sample)
        components = {"smooth_gp": _process_seat(sample, folds, root, False, rng)}
        if sample.inputs.shape[1] <= MOST_STEPPED_INPUTS:
            components["stepped_gp"] = _process_seat(sample, folds, root, True, rng)
        components["networks"] = _networks_seat(sample, folds, self.hidden, self.members, rng)
        components["ridge"] = _ridge_seat(sample, folds, rng)
        opinions = np.column_stack([seat.held_out for seat in components.values()])
        weights = mixing_weights(opinions - sample.encoded, sample.counts)
        used = SeparateMembers(tuple(s.model for s, w in zip(components.values(), weights) if w))
        mixture = Ensemble(used, weights[weights > 0])
        optimism = float(weights @ [seat.optimism for seat in components.values()])
        held_out = widened(opinions @ weights, sample.targets, optimism)
        model = calibrated(mixture, sample, held_out[:, None], rng, self.distribution)
        return CommitteeFit(model, components["networks"].networks, components, weights, held_out)


def sized_committee(distribution: DistributionName = "auto") -> Committee:
    """The committee among other models, whose `hidden` and `members` are not meant for it."""
    return Committee(distribution=distribution)


def network_size(rows: int, inputs: int) -> int:
    affordable = np.clip(rows / ROWS_PER_EXTRA_WEIGHT, USUAL_WEIGHTS, MOST_WEIGHTS)
    weights = min(rows / ROWS_PER_WEIGHT, affordable)
    return int(np.clip(weights / (inputs + 2), FEWEST_HIDDEN, MOST_HIDDEN))


def _helpful_root(sample: Sample) -> Root | None:
    """The root of a skewed target, for the processes. The other seats keep the target as it is."""
    if sample.allow_negative or sample.targets.min() < 0 or not np.ptp(sample.targets):
        return None
    inputs = UnskewedInputs.of(sample.inputs).apply(sample.inputs)
    root = Root.best(inputs, sample.targets, sample.weights)
    return root if root.degree > 1 else None


def _process_seat(
    sample: Sample, folds: Array, root: Root | None, stepped: bool, rng: np.random.Generator
) -> Component:
    targets = root.apply(sample.targets) if root else sample.targets
    fit = fit_process(replace(sample, targets=targets), rng, folds, stepped)
    assert fit.held_out is not None
    description = f"a {'stepped' if stepped else 'smooth'} Gaussian process"
    if root is None:
        return Component(fit.model, fit.held_out, description, fit.model.optimism)
    residuals = typical_residuals(targets - fit.held_out)
    means = root.mean(fit.held_out, residuals)
    balance = float(sample.counts @ sample.targets / (sample.counts @ means))
    description += f" on the target's {'square' if root.degree == 2 else 'fourth'} root"
    model = OnRoot(fit.model, root, residuals, balance)
    return Component(model, balance * means, description, fit.model.optimism)


def _networks_seat(
    sample: Sample, folds: Array, hidden: int | None, members: int, rng: np.random.Generator
) -> Component:
    """Each network leaves out a fold. Their average is the model, so none is trained twice."""
    projection = _components(sample.inputs)
    if projection:
        sample = replace(sample, inputs=projection.outputs(sample.inputs))
    hidden = hidden or network_size(*sample.inputs.shape)
    dealings = [folds, *(sample.folds(FOLDS, rng) for _ in range(FOLDS, members, FOLDS))]
    fit = fit_fold_ensemble(BayesianEnsemble(hidden), sample, dealings, rng)
    description = f"{fit.networks} Bayesian networks of {counted(hidden, 'hidden unit')}"
    model: Fitted = fit.model
    if projection:
        description += f", on {counted(sample.inputs.shape[1], 'principal component')}"
        model = OnComponents(model, projection)
    return Component(model, fit.held_out, description, networks=fit.networks)


def _components(inputs: Array) -> LinearModel | None:
    """The projection of wide inputs on their leading principal components."""
    if inputs.shape[1] <= MOST_NETWORK_INPUTS:
        return None
    scaler = Scaler.of(inputs)
    directions = np.linalg.svd(triangular_factor(scaler.apply(inputs)), full_matrices=False)
    sizes = directions.S
    count = max(1, min(COMPONENTS, np.count_nonzero(sizes > FAINTEST_COMPONENT * sizes[0])))
    return LinearModel.unscaled(scaler, 0.0, directions.Vh[:count].T)


def _ridge_seat(sample: Sample, folds: Array, rng: np.random.Generator) -> Component:
    if sample.unit_count < 3:  # without a fold, one group would be left to choose the penalty on
        sample = replace(sample, groups=None)
    (trial,) = out_of_fold([Trial(Ridge(), sample, folds, (int(rng.integers(2**31)),))])
    return Component(Ridge().fit(sample, rng).model, trial.outputs[:, 0], "ridge regression")
