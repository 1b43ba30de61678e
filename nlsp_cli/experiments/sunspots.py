"""The sheet's forecasting task with the notes' methods, every choice made on the training years."""

from nlsp_cli.experiments.forecast import StudyParams, bare_result, compute
from nlsp_cli.experiments.forecast.forecast_choice import add_choice
from nlsp_cli.experiments.forecast.forecast_skill import add_skill
from nlsp_cli.experiments.forecast.outlook import add_forecast
from nlsp_cli.forecasting.station import load_station
from nlsp_cli.outputs.result import Result

QUESTION = (
    "How well can a series be forecast when lags, transform and model are all chosen without "
    "seeing the test period?"
)


class Params(StudyParams):
    pass


def run(params: Params) -> Result:
    station, series = load_station(params, sheet_split=params.data.lower() == "sunspots")
    study = compute(station, series, params)
    result = bare_result(study, station, series, params)
    add_choice(result, study, series, in_full=True)
    add_skill(result, study.scores, series.name, series.calendar.step_name, params.level)
    if study.issued:
        add_forecast(result, station, study.issued, params.level, params)
    result.tables = {"errors": result.tables["errors"]} | result.tables
    return result
