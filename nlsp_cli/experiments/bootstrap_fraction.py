"""The share of the rows that a bootstrap sample draws (notes, Q2)."""

import numpy as np
from pydantic import Field

from nlsp_cli import parallel
from nlsp_cli.config.fields import Common, Grid, Repetitions, RowCount
from nlsp_cli.core.bootstrap import share_drawn, simulate_share_drawn
from nlsp_cli.core.simulation import chunk_sizes
from nlsp_cli.errors import limit_work
from nlsp_cli.outputs.plots import Line, Mark, Plot, Points, Rule
from nlsp_cli.outputs.result import Result

QUESTION = "What share of N rows appears in an average bootstrap sample, and what does it tend to?"


class Params(Common):
    sizes: Grid[RowCount] = Field(description="Numbers of rows.")
    repetitions: Repetitions


def run(params: Params) -> Result:
    limit_work(sum(params.sizes) * params.repetitions, 2e10, "--sizes × --repetitions")

    def simulate(size: int) -> tuple[float, float]:
        rng = np.random.default_rng([params.seed, size])
        shares = np.concatenate(
            [simulate_share_drawn(size, n, rng) for n in chunk_sizes(params.repetitions, size)]
        )
        return shares.mean(), shares.std(ddof=1) / np.sqrt(len(shares))

    sizes = np.array(params.sizes)
    simulated, se = np.array(parallel.each(simulate, params.sizes, "Resampling")).T
    exact, limit = share_drawn(sizes), -np.expm1(-1)
    every = np.unique(np.geomspace(sizes[0], sizes[-1], 200).round())
    marks: list[Mark] = [
        Line(every, share_drawn(every), "Exact: 1 − (1 − 1/N)^N"),
        Points(sizes, simulated, "Simulated ± 2 SE", 1, errors=2 * se),
        Rule("Limit: 1 − 1/e", y=limit),
    ]
    return Result(
        tables={
            "errors": {"size": sizes, "exact": exact, "simulated": simulated, "simulated_se": se}
        },
        findings={"limit": limit},
        answers=[
            "A row escapes each of the N draws with probability 1 − 1/N, so the share drawn is "
            f"1 − (1 − 1/N)^N. It tends to 1 − 1/e = {limit:.4f}, which leaves {1 - limit:.1%} "
            "out of the bag.",
            f"At N = {sizes[-1]:,} it is {exact[-1]:.4f}. The simulation is within "
            f"{np.abs(simulated - exact).max():.4f} of the formula at every size.",
        ],
        figures={
            "share_drawn": Plot(
                "Rows drawn into a bootstrap sample",
                "Rows N",
                "Share of the rows drawn",
                marks,
                log_x=True,
            )
        },
    )
