"""What providers' files mean, from each one's own format description. Values keep their units.

Columns are given as regular expressions, which must match a whole name.
"""

from dataclasses import dataclass, field

from nlsp_cli.reading.options import Codes


@dataclass(frozen=True)
class Flag:
    """A column that says when another's values are not to be used."""

    values: str
    flag: str  # its name, in which \1 is the first group of `values`
    bad: str
    meaning: str


@dataclass(frozen=True)
class Provider:
    """`signature` is sought in a file's top lines, with one space for each run of separators."""

    name: str
    signature: str
    names: tuple[str, ...] = ()  # for a file without a header
    codes: dict[str, Codes] = field(default_factory=dict)
    flags: tuple[Flag, ...] = ()
    aside: dict[str, str] = field(default_factory=dict)  # why, and the columns that it applies to
    units: dict[str, str] = field(default_factory=dict)  # each unit, and its columns
    edits: dict[str, str] = field(default_factory=dict)  # substitutions in the text of each line
    closing: str = ""  # the line that ends the rows, and gives the code for missing values
    thousands: str = ""  # columns that leave out the leading 1 of 1000 and above
    remark: str = ""
    refusal: str = ""  # for a layout that is recognised, but not read


def _missing(*cells: str) -> Codes:
    return dict.fromkeys(cells)


ID, FLAG = "identifier", "quality flag"
PLACE = "STATION|NAME|LATITUDE|LONGITUDE|ELEVATION"
FIXED_WIDTH = "in its fixed-width layout. NOAA publishes the same record as CSV: give that."
GHCN_UNITS = {"0.1 °C": "T(MAX|MIN|AVG|OBS)", "0.1 mm": "PRCP", "mm": "SNOW|SNWD"}

PROVIDERS = (
    Provider(
        "KNMI",
        r"^STN YYYYMMDD\b",
        codes={"RH|RHX|SQ": {"-1": 0}, "DD": _missing("990")},
        aside={ID: "STN"},
        units={
            "0.1 °C": "T[GNXD]?|T10N?",
            "0.1 mm": "RHX?|EV24",
            "0.1 m/s": "F[GFHX]|FH[XN]|FXX|FHVEC",
            "0.1 hPa": "P[GXN]?",
            "0.1 h": "SQ|DR",
            "%": "U[GXN]?|SP",
            "J/cm²": "Q",
        },
        remark="-1 is a trace of rain or sunshine, read as 0",
    ),
    Provider(
        "NOAA ISD",
        r"^STATION DATE .*\b(REPORT_TYPE|WND|TMP)\b.*\b(DEW|SLP|TMP)\b",
        edits={r'"[-+]?\d{4,5},[2367]"': '""', r'"([-+]?\d{4,5}),\w"': r'"\1"'},
        codes={"TMP|DEW": _missing("9999"), "SLP": _missing("99999")},
        aside={ID: f"{PLACE}|SOURCE|CALL_SIGN", "packed codes": r"[A-Z]{2}\d"},
        units={"0.1 °C": "TMP|DEW", "0.1 hPa": "SLP"},
        remark="values whose quality code is suspect or erroneous are missing",
    ),
    Provider(
        "NOAA GSOD",
        r"^STATION\b.*\b(FRSHTT|MXSPD|(TEMP|DEWP|WDSP)_ATTRIBUTES)\b",
        codes={
            "TEMP|DEWP|SLP|STP|MAX|MIN": _missing("9999.9"),
            "STP|VISIB|WDSP|MXSPD|GUST|SNDP": _missing("999.9"),
            "PRCP": _missing("99.99"),
        },
        flags=(Flag("(PRCP)", r"\1_ATTRIBUTES", "H", "incomplete"),),
        aside={ID: PLACE, FLAG: ".*_ATTRIBUTES", "packed codes": "FRSHTT"},
        units={
            "°F": "TEMP|DEWP|MAX|MIN",
            "hPa": "SLP|STP",
            "knots": "WDSP|MXSPD|GUST",
            "in": "PRCP|SNDP",
            "miles": "VISIB",
        },
        thousands="STP",
    ),
    Provider(
        "NOAA GHCN-Daily",
        r"^[A-Z]{2}\w{9} \d{8} [A-Z][A-Z\d]{3} -?\d+\b|^\w+ DATE ELEMENT DATA_VALUE M_FLAG",
        names=("ID", "DATE", "ELEMENT", "DATA_VALUE", "M_FLAG", "Q_FLAG", "S_FLAG", "OBS_TIME"),
        codes={"DATA_VALUE": _missing("-9999")},
        flags=(Flag("DATA_VALUE", "Q_FLAG", ".+", "a failed quality check"),),
        aside={ID: "ID", FLAG: ".*_FLAG|OBS_TIME"},
        units=GHCN_UNITS,
    ),
    Provider(
        "NOAA GHCN-Daily",  # with a column for each element, in units that the user chose
        r"^STATION\b.*\bDATE\b.*\b(PRCP|SNOW|TMAX|TMIN|TAVG)\b",
        codes={".*": _missing("-9999")},
        flags=(Flag(r"(\w{4})", r"\1_ATTRIBUTES", "[^,]*,[A-Z].*", "a failed quality check"),),
        aside={ID: PLACE, FLAG: ".*_ATTRIBUTES"},
    ),
    Provider("NOAA GHCN-Daily", r"\A[A-Z]{2}\w{9}\d{6}[A-Z][A-Z\d]{3}", refusal=FIXED_WIDTH),
    Provider("NOAA GSOD", r"\ASTN--- WBAN YEARMODA", refusal=FIXED_WIDTH),
    Provider(
        "NOAA NDBC",
        r"^YY(YY)? MM DD hh\b.* WSPD\b",
        codes={
            ".*": _missing("MM"),
            "WDIR|WD|MWD|GDR|ATMP|WTMP|DEWP": _missing("999"),
            "WSPD|GST|WVHT|DPD|APD|VIS|PTDY|TIDE": _missing("99"),
            "PRES|BAR|GTIME": _missing("9999"),
        },
    ),
    Provider(
        "NOAA PSL",
        r"\A\d{4} \d{4}\n\d{4}( \S+){12}$",
        edits={r"\A\s*\d{4} +\d{4} *$": r"#\g<0>"},
        closing=r"^[ \t]*(-?[\d.]+)[ \t]*$",
    ),
    Provider(
        "ECA&D",
        r"^(STAID )?SOUID DATE \w+ Q_\w+",
        codes={".*": _missing("-9999")},
        flags=(Flag(r"(\w+)", r"Q_\1", "1|9", "a value flagged suspect or missing"),),
        aside={ID: "STAID|SOUID", FLAG: "Q_.*"},
        units={"0.1 °C": "T[GNX]", "0.1 mm": "RR", "0.1 h": "SS", "0.1 hPa": "PP", "%": "HU"},
    ),
    Provider(
        "DWD",
        r"^STATIONS_ID MESS_DATUM",
        codes={".*": _missing("-999"), "D": _missing("990")},
        aside={ID: "STATIONS_ID|eor", FLAG: r"QN(_\w+)?", "coded weather": "RSKF|WRTR"},
        units={
            "°C": "T[MXNG]K|TT_TU",
            "mm": "RSK|R1",
            "m/s": "F[XM]?",
            "hPa": "PM|VPM",
            "h": "SDK",
        },
    ),
    Provider(
        "Met Office",
        r"^yyyy mm (tmax|tmin|af|rain|sun)\b",
        # Besides `Provisional`, a row may end in a remark on a change of site.
        edits={r"(?<=[\d-])[*#$]+": "", r"^( *\d{4} +\d\d?( +[-\d.]+)+) +[A-Za-z].*": r"\1"},
        units={"°C": "tmax|tmin", "days": "af", "mm": "rain", "hours": "sun"},
        remark="values marked as estimated or provisional are used",
    ),
    Provider(
        "Bureau of Meteorology",
        r"^Product code (Bureau of Meteorology s|S)tation number",
        flags=(
            Flag("Rainfall.*", "Period over.*", r"[2-9]|\d\d+", "a total of several days"),
            Flag("M..imum temp.*", "Days of acc.*", r"[2-9]|\d\d+", "an extreme of several days"),
        ),
        aside={ID: "Product code|.*tation number", FLAG: "Period over.*|Days of acc.*|Quality"},
    ),
    Provider(
        "Environment Canada",
        r"\bDate/Time\b.* Year Month\b.* Flag\b",
        codes={"Spd of Max Gust.*": _missing("<31")},
        flags=(Flag(r"([\w ]+) \(.*", r"\1 Flag", "[ACFLMNY]", "an accumulated or unsure value"),),
        aside={
            ID: "(Longitude|Latitude) .*|Station Name|Climate ID",
            FLAG: ".* Flag|Data Quality",
            "part of the date": "Year|Month|Day",
        },
    ),
    Provider(
        "SILSO",  # daily, monthly or yearly: a date, then the number, its SD and its observers
        r"\A((\d{4}) \d\d?( \d\d?)? \2\.\d{3}|\d{4}\.5) -?[\d.]+ -?\d+\.\d -?\d+( [01*])?$",
        edits={r" +\* *$": ""},
        codes={".*": _missing("-1")},
    ),
)
