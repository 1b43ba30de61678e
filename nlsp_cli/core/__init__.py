"""The mathematics: arrays in, named results out. NumPy and SciPy only, and no I/O.

Shapes use N rows, D inputs, K outputs, A penalties, M members, H hidden units and W weights.
"""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
