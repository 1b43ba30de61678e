"""The flags that say how to read a file."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from nlsp_cli.config.fields import Parameters, Repeated, Several, Text, Whole

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


def _separator(name: str) -> str:
    separator = SEPARATOR_NAMES.get(name.lower(), name)
    if (
        len(separator) != 1
        or not separator.isascii()
        or separator.isalnum()
        or separator in '"\n\r\0'
    ):
        raise ValueError("give one punctuation mark, or comma, semicolon, tab or space")
    return separator


class Reading(Parameters):
    """How to read a file, where it leaves that open."""

    time: Several[Text] | None = Field(
        None, description="The time column, or several: year,month,day. Usually found unasked."
    )
    missing: Repeated[Text] = Field(
        [], description="A code for missing values: CODE or COLUMN=CODE. Repeatable."
    )
    date_format: Text | None = Field(None, description="How dates are written, such as %d/%m/%Y.")
    separator: Annotated[Text, AfterValidator(_separator)] | None = Field(
        None, description="Between fields: a character, or comma, semicolon, tab, space."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark: . or ,")
    header_row: Whole | None = Field(
        None, ge=0, description="The line of the column names, from 1; 0 for none."
    )
    sheet: Text | None = Field(None, description="A workbook's sheet, by name or position from 1.")
