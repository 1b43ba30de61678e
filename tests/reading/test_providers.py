"""Invented numbers, in each provider's layout."""

import numpy as np
import pandas as pd
import pytest

from nlsp_cli.datasets.selection import why_not_predictor
from nlsp_cli.datasets.time.columns import find_time
from nlsp_cli.errors import InputError

# name: the file, the values of some columns, the columns set aside, and the span of time
FILES = {
    "KNMI": (
        "BRON: KNMI\nRH = neerslag (in 0.1 mm), -1 voor <0.05 mm, dag, som\n\n"
        "# STN,YYYYMMDD,   TN,   SQ,   RH\n\n"
        "  999,20200101,   -1,   -1,   12\n  999,20200102,   14,   30,   -1\n"
        "  999,20200103,   -8,     ,    0\n",
        {"TN": [-1, 14, -8], "SQ": [0, 30, None], "RH": [12, 0, 0]},
        ["STN"],
        "2020-01-01 to 2020-01-03",
    ),
    "NOAA GSOD": (
        '"STATION","DATE","TEMP","TEMP_ATTRIBUTES","STP","PRCP","PRCP_ATTRIBUTES","FRSHTT"\n'
        '"01","2020-01-01","  41.5","24","999.0","99.99"," ","110000"\n'
        '"01","2020-01-02","9999.9"," 0","013.5"," 0.00","H","000000"\n'
        '"01","2020-01-03","  99.9","20","999.9"," 0.25","G","010000"\n',
        {"TEMP": [41.5, None, 99.9], "STP": [999, 1013.5, None], "PRCP": [None, None, 0.25]},
        ["STATION", "TEMP_ATTRIBUTES", "PRCP_ATTRIBUTES", "FRSHTT"],
        "2020-01-01 to 2020-01-03",
    ),
    "NOAA ISD": (
        '"STATION","DATE","REPORT_TYPE","TMP","SLP"\n'
        '"01","2020-01-01T00:00:00","FM-12","+0053,1","99999,9"\n'
        '"01","2020-01-01T01:00:00","FM-12","-0004,5","10135,1"\n'
        '"01","2020-01-01T02:00:00","FM-12","+0400,3","09993,1"\n',
        {"TMP": [53, -4, None], "SLP": [None, 10135, 9993]},
        ["STATION"],
        "2020-01-01 00:00 to 2020-01-01 02:00",
    ),
    "NOAA GHCN-Daily long": (
        "XXW00000001,20200101,TMAX,93,,,W,0700\nXXW00000001,20200101,PRCP,0,T,,W,0700\n"
        "XXW00000001,20200102,TMAX,500,,X,W,\nXXW00000001,20200102,PRCP,14,,,W,0700\n"
        "XXW00000001,20200103,TMAX,-20,,,7,0700\n",
        {"TMAX": [93, None, -20], "PRCP": [0, 14, None]},
        ["ID"],
        "2020-01-01 to 2020-01-03",
    ),
    "NOAA GHCN-Daily wide": (
        'STATION,DATE,PRCP,PRCP_ATTRIBUTES\nX1,2020-01-01,0,"T,,W,0700"\n'
        'X1,2020-01-02,800,",S,W,0700"\nX1,2020-01-03,3,",,W,"\n',
        {"PRCP": [0, None, 3]},
        ["STATION", "PRCP_ATTRIBUTES"],
        "2020-01-01 to 2020-01-03",
    ),
    "NOAA NDBC": (
        "#YY  MM DD hh mm WDIR WSPD   PRES\n#yr  mo dy hr mn degT m/s     hPa\n"
        "2020 01 01 00 50  99 99.0  999.0\n2020 01 01 01 50 999   MM 9999.0\n"
        "2020 01 01 02 50 120  5.0 1001.5\n",
        {"WDIR": [99, None, 120], "WSPD": [None, None, 5], "PRES": [999, None, 1001.5]},
        [],
        "2020-01-01 00:50 to 2020-01-01 02:50",
    ),
    "NOAA PSL": (
        " 2000 2001\n 2000 -7.0" + " 1.5" * 11 + "\n 2001 2.5 -7.0 3.5" + " -7.0" * 9 + "\n"
        "  -7\n 1981 2010 base\n",
        {"value": [1.5] * 11 + [2.5, None, 3.5]},
        [],
        "2000-02 to 2001-03",
    ),
    "ECA&D": (
        "A station\n\nSTAID, SOUID,    DATE,   RR, Q_RR\n 1,10,20200101,   93,    0\n"
        " 1,10,20200102,  120,    1\n 1,20,20200103,-9999,    9\n",
        {"RR": [93, None, None]},
        ["STAID", "SOUID", "Q_RR"],
        "2020-01-01 to 2020-01-03",
    ),
    "DWD": (
        "STATIONS_ID;MESS_DATUM;QN_3;   F;   D;eor\n 3;2020010122; 5;-999; 250;eor\n"
        " 3;2020010123;10; 1.3; 990;eor\n 3;2020010200;10; 2.3;  10;eor\n",
        {"F": [None, 1.3, 2.3], "D": [250, None, 10]},
        ["STATIONS_ID", "QN_3", "eor"],
        "2020-01-01 22:00 to 2020-01-02 00:00",
    ),
    "Met Office": (
        "A station\n   yyyy  mm   tmax     sun\n              degC   hours\n"
        "   2001   1    8.6*    ---\n   2001   2    7.3    83.0#  Provisional\n"
        "   2001   3   13.1*  119.2#  Provisional\nSite closed\n",
        {"tmax": [8.6, 7.3, 13.1], "sun": [None, 83, 119.2]},
        [],
        "2001-01 to 2001-03",
    ),
    "Bureau of Meteorology": (
        "Product code,Bureau of Meteorology station number,Year,Month,Day,"
        "Rainfall amount (millimetres),Period over which rainfall was measured (days),Quality\n"
        "P,1,2020,01,01,0.0,,Y\nP,1,2020,01,02,,,\nP,1,2020,01,03,9.5,2,Y\n"
        "P,1,2020,01,04,1.5,1,N\n",
        {"Rainfall amount (millimetres)": [0, None, None, 1.5]},
        [
            "Product code",
            "Bureau of Meteorology station number",
            "Period over which rainfall was measured (days)",
            "Quality",
        ],
        "2020-01-01 to 2020-01-04",
    ),
    "Environment Canada": (
        '"Date/Time","Year","Month","Day","Total Rain (mm)","Total Rain Flag",'
        '"Spd of Max Gust (km/h)"\n"2020-01-01","2020","01","01","0.0","T","<31"\n'
        '"2020-01-02","2020","01","02","0.0","C","44"\n'
        '"2020-01-03","2020","01","03","4.5","E","<31"\n',
        {"Total Rain (mm)": [0, None, 4.5], "Spd of Max Gust (km/h)": [None, 44, None]},
        ["Year", "Month", "Day", "Total Rain Flag"],
        "2020-01-01 to 2020-01-03",
    ),
    "KNMI, without its last column": (
        "# STN,YYYYMMDD,   NG,   SX,   RH, EV24\n"
        "  999,20200101,    9,    3,   -1,     \n  999,20200102,    8,  997,    4,     \n",
        {"NG": [None, 8], "SX": [3, None], "RH": [0, 4], "EV24": [None, None]},
        ["STN"],
        "2020-01-01 to 2020-01-02",
    ),
    "NOAA GSOD, in fixed width": (
        "STN--- WBAN   YEARMODA    TEMP        STP      MAX   PRCP   FRSHTT\n"
        "010010 24259  20200101    36.0 24   999.9 24   36.9*  0.11G  010000\n"
        "010010 24259  20200102  9999.9  0  9999.9  0   35.8  99.99   000000\n"
        "010010 24259  20200103    35.0 24  1016.4 24   33.0   0.00H  000000\n",
        {
            "TEMP": [36, None, 35],
            "STP": [999.9, None, 1016.4],
            "MAX": [36.9, 35.8, 33],
            "PRCP": [0.11, None, None],
        },
        ["STN---", "WBAN", "TEMP_ATTRIBUTES", "STP_ATTRIBUTES", "PRCP_ATTRIBUTES", "FRSHTT"],
        "2020-01-01 to 2020-01-03",
    ),
    "NOAA GHCN-Daily, as text": (
        "STATION           STATION_NAME         DATE     PRCP\n"
        "----------------- -------------------- -------- -----\n"
        "GHCND:XXC00000001    OLD MILL 2 N ND US 20200101 12\n"
        "GHCND:XXC00000001    OLD MILL 2 N ND US 20200102 -9999\n",
        {"PRCP": [12, None]},
        ["STATION"],
        "2020-01-01 to 2020-01-02",
    ),
    "NOAA GHCN-Daily, with flags of one name": (
        "STATION,DATE,PRCP,Measurement Flag,Quality Flag,TMAX,Measurement Flag,Quality Flag\n"
        "X1,20200101,5,T,I,20,H,\nX1,20200102,7,T,,30,H,G\n",
        {"PRCP": [None, 7], "TMAX": [20, None]},
        [
            "STATION",
            "Measurement Flag (column 4)",
            "Quality Flag (column 5)",
            "Measurement Flag (column 7)",
            "Quality Flag (column 8)",
        ],
        "2020-01-01 to 2020-01-02",
    ),
    "DWD, cloud": (
        "STATIONS_ID;MESS_DATUM; V_N;eor\n 3;2020010122; -1;eor\n 3;2020010123; 8;eor\n\x1a",
        {"V_N": [None, 8]},
        ["STATIONS_ID", "eor"],
        "2020-01-01 22:00 to 2020-01-01 23:00",
    ),
    "Met Office, regional": (
        "year    jan    feb    mar    apr    may    jun    jul    aug    sep    oct    nov    dec"
        "     win     spr     sum     aut     ann\n"
        + "".join(f"{year}{'    4.5' * 12}     ---{'    8.25' * 4}\n" for year in (2018, 2019))
        + f"2020    3.5    6.5{' ' * 70}    5.25\n",
        {"value": [4.5] * 24 + [3.5, 6.5]},
        [],
        "2018-01 to 2020-02",
    ),
    "Bureau of Meteorology, daily observations": (
        ',"Date","Minimum temperature (°C)","9am wind speed (km/h)"\n'
        ",2020-01-1,18.5,Calm\n,2020-01-2,19.5,11\n,2020-01-3,17.0,7\n",
        {"9am wind speed (km/h)": [0, 11, 7]},
        [],
        "2020-01-01 to 2020-01-03",
    ),
    "Environment Canada, with short rows": (
        '"Date/Time","Year","Month","Precip. Amount (mm)","Precip. Amount Flag"\n'
        '"2020-01","2020","01","2.5",""\n"2020-02","2020","02","9.5","A"\n"2020-03","2020","03"\n',
        {"Precip. Amount (mm)": [2.5, None, None]},
        ["Year", "Month", "Precip. Amount Flag"],
        "2020-01 to 2020-03",
    ),
    "Environment Canada, from its data service": (
        "CLIMATE_IDENTIFIER,LOCAL_DATE,LOCAL_DAY,TOTAL_RAIN,TOTAL_RAIN_FLAG\n"
        "1,2020-01-01 00:00:00,1,2.5,\n1,2020-01-02 00:00:00,2,9.5,A\n",
        {"TOTAL_RAIN": [2.5, None]},
        ["CLIMATE_IDENTIFIER", "LOCAL_DAY", "TOTAL_RAIN_FLAG"],
        "2020-01-01 to 2020-01-02",
    ),
    "SILSO, by hemisphere": (
        "2020;01;2020.042;6.5;-1.0;2.5;0.5;-1.0;0.5;90;-1;80;1\n"
        "2020;02;2020.124;3.5;1.5;2.0;0.5;0.5;0.5;90;70;80;1\n",
        {"column 5": [None, 1.5]},
        [],
        "2020-01 to 2020-02",
    ),
    "SILSO": (
        "2020 01 2020.042   -1.0  -1.0    -1  \n2020 02 2020.124    0.2   0.1   967  \n"
        "2020 03 2020.206    1.5   0.5  1055 *\n",
        {"column 4": [None, 0.2, 1.5]},
        [],
        "2020-01 to 2020-03",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_provider_s_file_needs_no_flag(name, table, values):
    text, expected, aside, span = FILES[name]
    found, read = table(text), values(text)
    assert {column: read[column] for column in expected} == expected
    assert [column.name for column in found.columns if column.aside] == aside
    assert all(why_not_predictor(found.named(column)) for column in aside)
    assert find_time(found, found.options).timeline.span() == span
    assert name.split(",")[0].removesuffix(" long").removesuffix(" wide") in found.notes[0]


def test_conventions_hold_in_another_format_and_give_units(table):
    frame = pd.DataFrame({"STN": 999, "YYYYMMDD": [20200101, 20200102], "RH": [-1, 5]})
    rain = table(frame.to_parquet(), "knmi.parquet").named("RH")
    assert (rain.values.tolist(), rain.unit) == ([0, 5], "0.1 mm")


def test_the_user_s_flags_come_before_the_provider_s(values):
    assert values(FILES["KNMI"][0], replace="RH=-1:0.25")["RH"] == [12, 0.25, 0]


def test_a_packed_value_under_another_name_is_not_a_decimal(table):
    column = table('t,air\n1,"+0053,1"\n2,"+0049,1"\n').named("air")
    assert "ISD" in column.fault
    assert np.isnan(column.values).all()


def test_a_month_on_each_line_gives_days_and_accounts_for_its_lines(table, values):
    def month(start, cells):
        return f"XXW00000001{start}{''.join(cells)}{'-9999   ' * (31 - len(cells))}\n"

    text = (
        month("202002TMAX", ["-9999   ", "  -17  Z", "  500 XZ"])
        + month("202002PRCP", ["  999  Z", "    0T Z", "   12  Z"])
        + month("202002SNOW", [])
    )
    found, read = table(text), values(text)
    assert (read["TMAX"], read["PRCP"]) == ([None, -17, None], [999, 0, 12])
    assert find_time(found, found.options).timeline.span() == "2020-02-01 to 2020-02-03"
    assert (found.lines.tolist(), found.skipped["no values"].tolist()) == ([2, 1, 1], [3])
    with pytest.raises(InputError, match="line 2: not a month"):
        table(text.replace("   12", "  1 2"))


def test_a_provider_s_lone_999_is_a_very_wet_day(values):
    days = pd.date_range("2020-01-01", periods=40).strftime("%Y%m%d")
    rain = [999, *range(0, 195, 5)]
    assert values({"STN": 260, "YYYYMMDD": days, "RH": rain})["RH"] == rain


def test_any_flag_beside_its_column_is_set_aside(table):
    found = table("t,t_qc,sale_flag\n1.5,0,1\n2.5,1,0\n")
    assert [column.aside for column in found.columns] == [None, "quality flag", None]
