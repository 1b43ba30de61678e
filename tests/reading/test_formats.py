"""Compressed text, Parquet, NetCDF and DataFrames."""

import bz2
import gzip
import io
import lzma
import sys
import tarfile
import tracemalloc
import zipfile
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from nlsp_cli import api
from nlsp_cli.datasets.inspection import inspect
from nlsp_cli.datasets.options import DataParams
from nlsp_cli.datasets.sources import open_data
from nlsp_cli.datasets.time.record import Record
from nlsp_cli.errors import InputError
from nlsp_cli.reading.options import Reading
from nlsp_cli.reading.reader import lent, read_table

POINT = ["lat=51.7", "lon=-9"]


def zipped(**files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.fixture
def frame(rng):
    x = rng.normal(size=60)
    y = (x + rng.normal(size=60)).round(2)
    y[7] = np.nan
    return pd.DataFrame({"time": pd.date_range("2020-01-01", periods=60), "x": x, "y": y})


@pytest.fixture
def grid(frame, rng):
    """With the frame at latitude 52 and longitude 350. `y` is kept in single precision."""
    fields = {name: rng.normal(size=(60, 3, 2)) for name in "xy"}
    for name, field in fields.items():
        field[:, 1, 1] = frame[name]
    coords = {"time": frame["time"], "lat": [50.0, 52.0, 54.0], "lon": [10.0, 350.0]}
    dataset = xr.Dataset({name: (list(coords), field) for name, field in fields.items()}, coords)
    dataset["y"].encoding = {"dtype": "float32", "_FillValue": -5.0}
    dataset["y"].attrs["units"] = "K"
    return dataset


def test_every_format_gives_the_same_errors(frame, grid, write):
    def errors(data, **flags):
        run = api.run("ridge", data=data, target="y", no_figures=True, **flags)
        return (run.folder / "errors.csv").read_text()

    text = frame.to_csv(index=False).encode()
    expected = errors(write(text))
    packed = [gzip.compress(text), bz2.compress(text), lzma.compress(text)]
    for content in [*packed, zipped(notes="by us", table=text), frame.to_parquet()]:
        assert errors(write(content, "data.bin")) == expected
    for version in ("NETCDF3_CLASSIC", "NETCDF4"):
        grid.to_netcdf("grid.nc", format=version)
        assert errors("grid.nc", where=POINT) == expected
    assert errors(write(gzip.compress(Path("grid.nc").read_bytes())), where=POINT) == expected
    with lent(frame.set_index("time")) as name:
        assert errors(name) == expected


def test_a_data_frame_keeps_its_types():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], "Int64"),
            "site": pd.Categorical([10, 20, None]),
            "wet": [True, False, True],
            5: [0.5, np.nan, 1.5],
        },
        pd.date_range("2020-03-29", periods=3, tz="Europe/Oslo"),
    )
    with lent(frame) as name:
        time, count, site, wet, five = read_table(name).columns
    assert_array_equal(time.values.astype("M8[s]"), frame.index.tz_localize(None))
    assert_array_equal([count.values, five.values], [[1, np.nan, 3], [0.5, np.nan, 1.5]])
    assert site.by_level(site.levels, object).tolist() == ["10", "20", None]
    assert (wet.levels, five.name) == (("True", "False"), "5")


def test_a_grid_lists_its_dimensions_and_takes_points(grid):
    grid.to_netcdf("grid.nc")
    with pytest.raises(InputError, match=r"time \(60\), lat \(3\), lon \(2\).*`where` lon="):
        read_table("grid.nc", Reading(where="lat=52"))
    assert inspect("grid.nc", Reading())["variables"]["y"] == {
        "dimensions": ["time", "lat", "lon"],
        "unit": "K",
    }
    with pytest.raises(InputError, match="lat runs from 50 to 54"):
        read_table("grid.nc", Reading(where=["lat=5", "lon=10"]))
    two = open_data(DataParams(data="grid.nc", where=["lat=50,54", "lon=10", "month=2"]))
    assert_array_equal(two.named("x").values, grid["x"][31:, [0, 2], 0].T.values.ravel())
    assert two.named("y").unit == "K"


def test_packed_values_and_a_model_calendar():
    time = xr.date_range("2031-01-01", periods=400, calendar="360_day")
    values = 280 + np.arange(400) / 10
    values[3] = np.nan
    dataset = xr.Dataset({"t": ("time", values)}, {"time": time})
    packing = {"dtype": "int16", "scale_factor": 0.1, "add_offset": 280, "_FillValue": -1}
    dataset.to_netcdf("model.nc", encoding={"t": packing})
    record = Record.of(read_table("model.nc"), Reading(), needs_time=True)
    assert_allclose(record.on_calendar(record.table.named("t"), ""), values)


def test_only_the_point_is_loaded():
    field = np.zeros((400, 100, 100), "float32")
    xr.Dataset({"t": (["time", "lat", "lon"], field)}).to_netcdf("large.nc")
    tracemalloc.start()
    table = read_table("large.nc", Reading(where=["lat=3", "lon=4"]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table) == 400
    assert peak < field.nbytes / 10


def test_a_damaged_file_gets_one_message(frame, grid, write):
    text = frame.to_csv().encode()
    files = [gzip.compress(text), bz2.compress(text), lzma.compress(text), zipped(table=text)]
    for version in ("NETCDF3_CLASSIC", "NETCDF4"):
        grid.to_netcdf("grid.nc", format=version)
        files.append(Path("grid.nc").read_bytes())
    for content in [*files, frame.to_parquet()]:
        for length in (12, len(content) // 2, len(content) - 40):
            with pytest.raises(InputError, match=r"data\.csv is damaged"):
                read_table(write(content[:length]), Reading(where=POINT))


def test_the_limit_applies_to_what_a_file_unpacks_to(write, monkeypatch):
    monkeypatch.setattr("nlsp_cli.reading.formats.archives.MOST_BYTES", 100_000)
    text = b"1,2\n" * 2_000_000
    ones = pd.DataFrame({"x": np.ones(100_000)}).to_parquet()
    for content in (gzip.compress(text), bz2.compress(text[:400_000]), zipped(table=text), ones):
        tracemalloc.start()
        with pytest.raises(InputError, match=r"unpacked.*limit"):
            read_table(write(content))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1_000_000


def at_point(dataset, *where):
    dataset.to_netcdf("file.nc")
    return open_data(DataParams(data="file.nc", where=list(where)))


def test_unwritten_and_invalid_values_are_missing_as_in_the_netcdf_library():
    with netCDF4.Dataset("file.nc", "w") as file:
        file.createDimension("time", 5)
        packed, ranged = (file.createVariable(name, "i2", "time") for name in ("packed", "ranged"))
        packed.scale_factor = ranged.scale_factor = np.float32(0.1)
        ranged.valid_range = np.array([3, 907], "i2")
        packed[:3] = [-300, 10, 280]
        ranged[:] = [0.2, 0.3, 40, 90.7, 90.8]
    table = read_table("file.nc")
    assert_allclose(table.named("packed").values, [-300, 10, 280, np.nan, np.nan], rtol=1e-6)
    assert_allclose(table.named("ranged").values, [np.nan, 0.3, 40, 90.7, np.nan], rtol=1e-6)


def test_a_mean_that_is_stamped_at_the_end_of_its_month_belongs_to_that_month():
    about = {"units": "days since 2001-01-01", "calendar": "noleap", "bounds": "edges"}
    edges = (("time", "side"), [[0, 31], [31, 59], [59, 90]])
    months = xr.Dataset({"t": ("time", [1.0, 2, 4]), "edges": edges})
    table = at_point(months.assign_coords(time=("time", [31, 59, 90], about)))
    times = Record.of(table, Reading(), needs_time=True).calendar.times
    assert times.astype(str).tolist() == ["2001-01", "2001-02", "2001-03"]


def test_stations_go_by_exact_number_or_by_distance_on_the_globe():
    places = {
        "station": [260, 1317],
        "lat": ("station", [70.0, 72]),
        "lon": ("station", [14.0, 10]),
    }
    values = (("station", "time"), [[1.0, 2, 3], [4, 5, 6]])
    stations = xr.Dataset({"t": values}, {"time": pd.date_range("2001", periods=3), **places})
    with pytest.raises(InputError, match="It has 260, 1317"):
        at_point(stations, "station=261")
    # Four degrees of longitude are 150 km here, and two of latitude are 220 km.
    assert at_point(stations, "latitude=70", "longitude=10").named("t").values[0] == 1
    assert len(at_point(stations, "lat=70,70.1")) == 3


def test_a_region_across_longitude_zero_has_edges():
    values = (("time", "lon"), np.arange(12.0).reshape(3, 4))
    axes = {"time": pd.date_range("2001", periods=3), "lon": [0, 5, 350, 355]}
    assert at_point(xr.Dataset({"t": values}, axes), "lon=-6").named("t").values[0] == 3
    with pytest.raises(InputError, match="lon=120"):
        at_point(xr.Dataset({"t": values}, axes), "lon=120")


def test_parquet_leaves_out_what_is_no_cell_and_measures_repeated_text(frame, monkeypatch):
    odd = frame.assign(shape=b"\xff", parts=[[1, 2]] * len(frame), site=b"Oslo", note="x" * 5_000)
    odd.to_parquet("odd.parquet")
    table = read_table("odd.parquet")
    assert "lists, records or bytes: parts, shape." in table.notes[0]
    assert table.named("site").levels == ("Oslo",)
    monkeypatch.setattr("nlsp_cli.reading.formats.archives.MOST_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacked"):
        read_table("odd.parquet")


def test_a_tar_is_named(write):
    with tarfile.open("all.tar.gz", "w:gz") as archive:
        archive.add(write("a,b\n1,2\n"))
    with pytest.raises(InputError, match="tar archive"):
        read_table("all.tar.gz")


@pytest.mark.parametrize(
    ("module", "start", "extra"),
    [("netCDF4", b"CDF\x01", "netCDF4"), ("pyarrow", b"PAR1", "pyarrow")],
)
def test_a_missing_extra_is_named(module, start, extra, write, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {extra}$"):
        read_table(write(start))


def test_inspect_gives_the_flags_that_choose_a_station():
    values = (("station", "time"), np.eye(3))
    axes = {"time": pd.date_range("2001", periods=3), "name": ("station", ["Ås", "De Bilt", "Bø"])}
    xr.Dataset({"t": values}, axes).to_netcdf("file.nc")
    assert "--where 'name=De Bilt'" in inspect("file.nc", Reading())["notes"][0]


def test_parquet_dates_of_arrow_s_own_type(frame):
    frame.astype({"time": "date32[pyarrow]"}).to_parquet("dates.parquet")
    assert_array_equal(read_table("dates.parquet").columns[0].values.astype("M8[s]"), frame["time"])


def test_a_hidden_sheet_is_read_only_if_it_is_named(frame):
    with pd.ExcelWriter("book.xlsx", engine="openpyxl") as book:
        frame[:20].to_excel(book, sheet_name="new", index=False)
        frame.to_excel(book, sheet_name="old", index=False)
        book.sheets["old"].sheet_state = "hidden"
    assert len(read_table("book.xlsx")) == 20
    assert len(read_table("book.xlsx", Reading(sheet="old"))) == 60


def test_an_unnamed_index_of_dates_is_the_time(frame):
    with lent(frame.set_index(frame["time"].dt.date.to_numpy())[["x", "y"]]) as name:
        assert_array_equal(read_table(name).columns[0].values.astype("M8[s]"), frame["time"])
