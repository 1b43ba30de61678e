"""Numbers keep every digit, whichever version of pandas reads them."""

import pytest

from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.reader import read_table

NUMBERS = ["0.000000000000000001234", "0.00000000000001234567", "0.22018467262074537", "-2.5e-300"]


@pytest.mark.parametrize("prefix", ["", "$"], ids=["plain", "read as text first"])
def test_small_numbers_are_read_exactly(prefix, write):
    text = "n,x\n" + "".join(f"{n},{prefix}{number}\n" for n, number in enumerate(NUMBERS))
    column = read_table(write(text), Reading()).columns[1]
    assert column.values.tolist() == [float(number) for number in NUMBERS]
