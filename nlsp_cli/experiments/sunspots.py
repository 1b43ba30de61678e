"""The sheet's forecasting task with the notes' methods, every choice made on the training years."""

from nlsp_cli.experiments.forecast import StudyParams, study_of
from nlsp_cli.outputs.result import Result

QUESTION = (
    "How well can a series be forecast when lags, transform and model are all chosen without "
    "seeing the test period?"
)


class Params(StudyParams):
    pass


def run(params: Params) -> Result:
    return study_of(params, sheet_split=params.data.lower() == "sunspots", choice_first=True)
