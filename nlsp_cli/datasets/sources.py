"""The table behind `--data`: a file, a bundled set or a generated one."""

import numpy as np

from nlsp_cli.datasets.generated import GENERATORS, generator_of
from nlsp_cli.datasets.options import DataParams
from nlsp_cli.datasets.selection import Schema
from nlsp_cli.errors import InputError, listed
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.reader import read_table
from nlsp_cli.reading.table import Table


def open_data(params: DataParams) -> Table:
    """The table that `--data` names."""
    if generator := generator_of(params):
        return generator.table(
            params.data.lower(), generator.rows, np.random.default_rng([params.seed, 1])
        )
    if params.rows is not None or params.noise is not None:
        raise InputError(f"--rows and --noise are for the generated sets: {listed(GENERATORS)}.")
    return read_table(params.data, params)


def open_like(data: str, options: Reading, schema: Schema) -> Table:
    """New rows for a model, read as its training rows were."""
    return read_table(data, options, schema.missing)
