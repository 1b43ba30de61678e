"""What a model learned: which predictors it needs, alone and in pairs, and how it responds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from nlsp_cli.core import Array
from nlsp_cli.core.least_squares import least_squares
from nlsp_cli.datasets.dataset import Dataset
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.evaluation.paired import Advantage, Pairing
from nlsp_cli.evaluation.predictions import scored_part
from nlsp_cli.evaluation.probe import Probe, line_of, members_of
from nlsp_cli.evaluation.responses import Response, response_to
from nlsp_cli.models.base import Fitted, Members

LEADING = 6  # predictors that get a response curve
PAIRED = 4  # predictors among which an interaction is sought
NEARLY_ALL = 0.9
# An interaction worth less than this share of the model's error is not worth naming.
LEAST_INTERACTION = 0.005
CURVE_DEGREE = 5  # of the curves in each predictor that are taken out of an interaction
ROWS_PER_DEGREE = 10
STREAM = 7  # of random numbers, apart from those that split and fit


@dataclass(frozen=True)
class Importance:
    """The rise in error without a predictor, or without the interaction of two."""

    predictors: tuple[str, ...]
    rise: Advantage
    clear: bool  # above zero, even allowing for the number of tests


@dataclass(frozen=True)
class Dominance:
    """One or two predictors, and the share of the model's gain over the mean that they give."""

    predictors: tuple[str, ...]
    share: float


@dataclass(frozen=True)
class Learned:
    importances: list[Importance]  # the largest first
    responses: list[Response]  # of the leading predictors
    interaction: Importance | None  # the strongest; None for a line, or a lone predictor
    dominance: Dominance | None
    level: float

    @property
    def ranking(self) -> list[str]:
        """The predictors' names, the most important first."""
        return [each.predictors[0] for each in self.importances]


def learn(
    data: Dataset,
    model: Fitted,
    seed: int = 0,
    level: float = 0.95,
    members: Members | None = None,
    twins: Sequence[tuple[Fitted, Sample]] = (),
) -> Learned:
    """Question a fitted model on the held-out rows, or on the training rows if there are none.

    Parameters:
        seed: for the rows that lend their values.
        level: of the intervals and the bands.
        members: fits whose scatter gives the bands; by default the model's own members.
        twins: more fits of the same model, each with other held-out rows, to add to the importance.
    """
    rng, training = np.random.default_rng([seed, STREAM]), data.train.sample
    columns = data.schema.columns
    probe = Probe.of(model, scored_part(data)[0].sample, training.inputs, len(columns), rng)
    probes = [probe, *(Probe.of(*twin, training.inputs, len(columns), rng) for twin in twins)]
    pairing = Pairing.joined([each.rows for each in probes])
    importances = [
        _tested(
            pairing,
            (name,),
            np.concatenate([each.rises_without(own) for each in probes]),
            level,
            len(columns),
        )
        for name, own in columns.items()
    ]
    importances.sort(key=lambda each: -each.rise.mean)
    leading = [each.predictors[0] for each in importances[:LEADING]]
    members = members or members_of(model)
    return Learned(
        importances,
        [response_to(name, data, model, members, level, rng) for name in leading],
        None if line_of(model) else _strongest_interaction(probe, columns, leading[:PAIRED], level),
        _dominance(probe, columns, leading, training.encoded.mean(axis=0)),
        level,
    )


def _tested(
    pairing: Pairing, names: tuple[str, ...], rises: Array, level: float, tests: int
) -> Importance:
    if not rises.any():  # as for most of a lasso's thousands
        return Importance(names, Advantage(0.0, 0.0, 0.0, 0.0), clear=False)
    unchanged = np.zeros(len(rises))
    rise = pairing.test(unchanged, rises, level)
    return Importance(
        names, rise, rise.better and pairing.test(unchanged, rises, level, tests).better
    )


def _strongest_interaction(
    probe: Probe, columns: dict[str, Array], names: list[str], level: float
) -> Importance | None:
    """The pair whose part of the fit, f - E_j f - E_k f + E_jk f, the error would miss most."""
    pairs = list(combinations(names, 2))
    if not pairs:
        return None
    loans = {name: (columns[name], probe.borrow()) for name in names}
    alone = {name: probe.shifts([loan]) for name, loan in loans.items()}
    found = []
    for first, second in pairs:
        joint = probe.shifts([loans[first], loans[second]]) - alone[first] - alone[second]
        # Where the two are correlated, a curve in each can stand in for much of that part.
        curves = _curves(probe.rows.inputs[:, np.r_[columns[first], columns[second]]])
        joint -= curves @ least_squares(curves, joint.mean(axis=0))
        found.append(
            _tested(Pairing.of(probe.rows), (first, second), probe.rises(-joint), level, len(pairs))
        )
    best = max(found, key=lambda each: (each.clear, each.rise.mean))
    matters = best.rise.mean > LEAST_INTERACTION * probe.losses.mean()
    return Importance(best.predictors, best.rise, best.clear and bool(matters))


def _curves(inputs: Array) -> Array:
    """Polynomials in each input apart. (N, C) -> (N, C · (degree + 1))."""
    degree = int(np.clip(len(inputs) // ROWS_PER_DEGREE // inputs.shape[1], 1, CURVE_DEGREE))
    spans = np.ptp(inputs, axis=0)
    positions = 2 * (inputs - inputs.min(axis=0)) / np.where(spans > 0, spans, 1) - 1
    return np.polynomial.chebyshev.chebvander(positions, degree).reshape(len(inputs), -1)


def _dominance(
    probe: Probe, columns: dict[str, Array], leading: list[str], mean: Array
) -> Dominance | None:
    """The first predictor, or the first two, if the model does nearly as well on them alone."""
    gain = probe.rises(np.array([mean - probe.outputs] * 2)).mean()
    for count in (1, 2):
        kept = tuple(leading[:count])
        others = [own for name, own in columns.items() if name not in kept]
        if others and gain > 0:
            share = 1 - probe.rises_without(np.concatenate(others)).mean() / gain
            if share >= NEARLY_ALL:
                return Dominance(kept, float(share))
    return None
