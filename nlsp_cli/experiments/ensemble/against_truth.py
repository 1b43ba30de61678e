"""An ensemble's bias and variance, on generated data whose true function is known."""

from dataclasses import dataclass

import numpy as np

from nlsp_cli import parallel
from nlsp_cli.core import Array
from nlsp_cli.core.averaging import EnsembleErrors, ensemble_errors
from nlsp_cli.datasets.generated import Generator
from nlsp_cli.datasets.sample import Sample
from nlsp_cli.models.networks import NetworkEnsemble

TRUTH_ROWS = 300


@dataclass(frozen=True)
class AgainstTruth:
    errors: EnsembleErrors
    chosen_member_error: float  # of the member that validates best, averaged over the sets


def against_truth(
    model: NetworkEnsemble,
    generator: Generator,
    rows: tuple[int, int],
    repetitions: int,
    rng: np.random.Generator,
) -> AgainstTruth:
    """Fit the ensemble to fresh training sets. `rows` gives the training and validation rows."""
    inputs = generator.draw_inputs(TRUTH_ROWS, rng)
    truth = generator.truth(inputs)

    def repeat(stream: np.random.Generator) -> tuple[Array, float]:
        training, validation = (Sample(*generator.draw(count, stream)) for count in rows)
        ensemble = model.fit(training, stream).model
        outputs = ensemble.ballots(inputs)[..., 0]
        chosen = outputs[ensemble.errors(validation)[0].argmin()]
        return outputs, np.mean((chosen - truth) ** 2)

    outputs, chosen = zip(*parallel.each(repeat, rng.spawn(repetitions), "Fresh training sets"))
    return AgainstTruth(ensemble_errors(np.array(outputs), truth), float(np.mean(chosen)))
