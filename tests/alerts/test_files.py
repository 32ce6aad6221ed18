"""A result's files, read back by readers that did not write them."""

import csv
import io

import pytest

from querybeat.errors import Invalid
from querybeat.model.result import Column, FileFormat, Result
from querybeat.spreadsheet import to_file
from tests.support.workbooks import read_xlsx

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1"]
TEXTS = [
    *("007", "1E5", "12345678901234567890", "2027-01-04", "TRUE", "{=1+1}", " padded "),
    *('a,"b"\nc', "é日本😀", "https://example.com", "<r><t>x</t></r>", "_x0041_", "a\x01\rb"),
]


def column(values, kind="string", **more):
    return Result(columns=(Column("c", kind),), rows=tuple((value,) for value in values), **more)


def in_workbook(values, kind="string"):
    file = to_file(column(values, kind), FileFormat.XLSX, "t")
    return [value for (value,) in read_xlsx(file.content)[1:]]


def test_text_in_a_workbook_is_unchanged():
    assert in_workbook([*FORMULAS, None, *TEXTS]) == [*FORMULAS, None, *TEXTS]


def test_text_in_a_csv_file_is_unchanged_but_for_a_quote_before_a_formula():
    file = to_file(column([*FORMULAS, *TEXTS]), FileFormat.CSV, "t")
    assert file.content.startswith(b"\xef\xbb\xbf")
    _, *rows = csv.reader(io.StringIO(file.content.decode("utf-8-sig"), newline=""))
    assert [value for (value,) in rows] == [*(f"'{text}" for text in FORMULAS), *TEXTS]


@pytest.mark.parametrize(
    ("kind", "values", "read"),
    [
        ("bigint", [-5, 999_999_999_999_999], [-5, 999_999_999_999_999]),
        ("bigint", [5, 9_007_199_254_740_993], ["5", "9007199254740993"]),
        ("decimal(38,18)", ["-1.500000000000000000", "0.01"], [-1.5, 0.01]),
        ("decimal(20,2)", ["1.50", "12345678901234.56"], ["1.50", "12345678901234.56"]),
        ("double", [0.1, None, -1e-20], [0.1, None, -1e-20]),
        ("double", [0.5, "NaN", "-Infinity"], ["0.5", "NaN", "-Infinity"]),
        ("double", [1.7976931348623157e308], ["1.7976931348623157e+308"]),
        ("boolean", [True, False], ["true", "false"]),
    ],
)
def test_a_column_has_numbers_only_if_excel_can_hold_them_all(kind, values, read):
    assert in_workbook(values, kind) == read


def test_a_cell_that_is_too_long_for_excel_says_that_it_is_cut():
    file = to_file(column(["x" * 32_767, "😀" * 16_384]), FileFormat.XLSX, "t")
    _, (whole,), (cut,) = read_xlsx(file.content)
    assert (whole, cut) == ("x" * 32_767, "😀" * 16_380 + " [cut]")
    assert (file.name, file.cut_cells) == ("t-long-cells-cut.xlsx", 1)


def test_a_files_name_is_plain_and_says_that_rows_are_missing():
    file = to_file(column(["a", "b"], truncated=True), FileFormat.CSV, '../a"\r\nb')
    assert file.name == "_a_b-cut-to-2-rows.csv"


def test_more_columns_than_excel_has_are_refused():
    with pytest.raises(Invalid, match="16,384"):
        to_file(Result(columns=(Column("c"),) * 16_385), FileFormat.XLSX, "t")
