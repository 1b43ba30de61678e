import pytest

from nlsp_cli.datasets.options import DataParams
from nlsp_cli.datasets.sources import open_data


@pytest.fixture
def table(write):
    """Writes a file, and reads it as a run with these flags would."""

    def read(content, name="data.csv", **flags):
        return open_data(DataParams(data=write(content, name), **flags))

    return read


@pytest.fixture
def values(table):
    """The same, as each column's values, with None for missing."""

    def read(content, **flags):
        columns = table(content, **flags).columns
        return {
            c.name: [None if v != v else v for v in c.checked().values.tolist()] for c in columns
        }

    return read
