"""Checks on what Python users pass to the models. An argument's name says what it must be."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from math import inf
from numbers import Integral, Real
from types import NoneType
from typing import Any, ParamSpec, TypeVar, get_args

import numpy as np

from nlsp_cli.config.uncertainty import DistributionName
from nlsp_cli.core.scaling import WidthError
from nlsp_cli.datasets.sample import Sample, checked_numbers
from nlsp_cli.errors import InputError, listed

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")
Rule = tuple[str, Callable[[Any], bool]]  # what a value must be, and whether it is

DISTRIBUTIONS = get_args(DistributionName)


def _whole_from(least: int) -> Rule:
    return f"a whole number from {least}", lambda n: isinstance(n, Integral) and int(n) >= least


def _number(wanted: str, holds: Callable[[float], bool]) -> Rule:
    return f"a number {wanted}", lambda x: isinstance(x, Real) and holds(float(x))


RULES: dict[str, Rule] = {
    "sample": ("a Sample(inputs, targets)", lambda given: isinstance(given, Sample)),
    "rng": (
        "a generator, such as numpy.random.default_rng(0)",
        lambda given: isinstance(given, np.random.Generator),
    ),
    "member": (
        "an unfitted model, such as GaussianProcess()",
        lambda given: hasattr(given, "fit_members") and not isinstance(given, type),
    ),
    "hidden": _whole_from(1),
    "members": _whole_from(1),
    "rounds": _whole_from(1),
    "block_length": _whole_from(1),
    "folds": _whole_from(2),
    "alpha": _number("from 0", lambda x: 0 <= x < inf),
    "start": _number("above 0", lambda x: 0 < x < inf),
    "learning_rate": _number("above 0", lambda x: 0 < x < inf),
    "level": _number("between 0 and 1", lambda x: 0 < x < 1),
    # None tells a model that only its mean is wanted.
    "distribution": (
        f"one of {listed(DISTRIBUTIONS)}",
        lambda given: given in (*DISTRIBUTIONS, None),
    ),
}


def require_valid(name: str, value: Any, annotation: Any) -> None:
    """Apply the rule for this name, if it has one. None passes if the annotation allows it."""
    if name not in RULES or (value is None and NoneType in get_args(annotation)):
        return
    wanted, holds = RULES[name]
    if not holds(value):
        shown = repr(value) if np.isscalar(value) or value is None else f"a {type(value).__name__}"
        raise InputError(f"{name} must be {wanted}, and is {shown}.")


def checks_arguments(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """Make a public function apply the `RULES`, and take `inputs` as any table of numbers."""
    parameters = signature(function).parameters

    def checked(name: str, value: Any) -> Any:
        if name == "inputs":
            return checked_numbers(value, name, dimensions=2)
        if name in parameters:
            require_valid(name, value, parameters[name].annotation)
        return value

    @wraps(function)
    def checking(*arguments: Any, **named: Any) -> Any:
        call: Callable[..., Any] = function
        try:
            return call(
                *map(checked, parameters, arguments),
                *arguments[len(parameters) :],  # too many, which Python will report
                **{name: checked(name, value) for name, value in named.items()},
            )
        except WidthError as error:
            raise InputError(str(error)) from None

    return checking
