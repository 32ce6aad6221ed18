"""The message about a result: its words, its short table and its file."""

from collections.abc import Iterator
from dataclasses import replace

from querybeat import limits, spreadsheet
from querybeat.alerts import wording
from querybeat.alerts.sending import Carries, Message
from querybeat.errors import Invalid
from querybeat.model.alert import Alert, ResultSummary
from querybeat.model.result import FileFormat, Result
from querybeat.spreadsheet import File
from querybeat.timing.zones import zone_or_utc

TABLE_ROWS = 10
TABLE_COLUMNS = 8
_CELL_CHARS = 30
_NAME_CHARS = 60
_NULL = "NULL"


class Report:
    """`result` is the stored one, which is read only if the alert asks for a file."""

    def __init__(self, alert: Alert, result: Result, carries: Carries, public_url: str) -> None:
        self._alert = alert
        self._summary = alert.summary or ResultSummary()
        self._result = result
        self._carries = carries
        self._public_url = public_url

    def message(self) -> Message:
        form = self._summary.attach
        if form is None or self._summary.rows is None:
            return self._saying()
        if not self._result.columns:
            return self._saying("The result is no longer stored, so no file is attached.")
        if self._carries is Carries.LINKS:
            return self._saying(self._download(form))
        try:
            file = spreadsheet.to_file(self._result, form, self._title())
        except Invalid as error:
            return self._saying(f"No file is attached. {error}", self._download(FileFormat.CSV))
        if len(file.content) > limits.ATTACHMENT_BYTES:
            size, limit = len(file.content), limits.ATTACHMENT_BYTES
            reason = f"No file is attached: it has {size:,} bytes, and the limit is {limit:,}."
            return self._saying(reason, self._download(form))
        return replace(self._saying(*_about_file(file)), file=file)

    def message_without_file(self) -> Message:
        reason = "No file is attached, since the service did not take the message with it."
        return self._saying(reason, self._download(self._summary.attach or FileFormat.CSV))

    def _saying(self, *about_file: str) -> Message:
        has_table = self._carries is Carries.TABLES and self._summary.attach and self._result.rows
        paragraphs = [
            _about_rows(self._summary),
            _table(self._result) if has_table else "",
            "\n".join(about_file),
        ]
        return wording.describe(self._alert, self._public_url, paragraphs)

    def _download(self, form: FileFormat) -> str:
        page = wording.link(self._alert, self._public_url)
        return f"Sign in to download it: {page}/result.{form}"

    def _title(self) -> str:
        alert = self._alert
        parts = [(alert.schedule_name or "result")[:_NAME_CHARS]]
        if alert.nominal_time:
            slot = alert.nominal_time.astimezone(zone_or_utc(alert.time_zone))
            parts.append(f"{slot:%Y-%m-%d}")
        return "-".join([*parts, f"run-{alert.run_id}"])


def _about_rows(summary: ResultSummary) -> str:
    if summary.rows is None:
        return (
            "The run left no table to send. Its last statement is no query, "
            "or the rows were lost when a node stopped after the work had committed."
        )
    if summary.cut:
        return (
            f"The result is cut: the query gave more than a run keeps. Rows kept: {summary.rows:,}"
        )
    return f"The result has {wording.rows(summary.rows)}."


def _about_file(file: File) -> Iterator[str]:
    yield f"Attached: {file.name}"
    if file.cut_cells:
        yield f"Cells that are too long for Excel, and end in [cut]: {file.cut_cells:,}"


def _table(result: Result) -> str:
    header = [_cell(column.name) for column in result.columns[:TABLE_COLUMNS]]
    rows = [
        [_NULL if value is None else _cell(spreadsheet.text_of(value)) for value in row]
        for row in (row[:TABLE_COLUMNS] for row in result.rows[:TABLE_ROWS])
    ]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in (header, rule, *rows)]
    if len(result.rows) > TABLE_ROWS:
        lines.append(f"Rows not shown here: {len(result.rows) - TABLE_ROWS:,}")
    if len(result.columns) > TABLE_COLUMNS:
        lines.append(f"Columns not shown here: {len(result.columns) - TABLE_COLUMNS:,}")
    return "\n".join(lines)


def _cell(text: str) -> str:
    """A long number stays whole, since part of it would read as a smaller one."""
    text = wording.one_line(text)
    is_number = len(text) <= 2 * _CELL_CHARS and text.lstrip("-").replace(".", "", 1).isdigit()
    return text if is_number or len(text) <= _CELL_CHARS else f"{text[: _CELL_CHARS - 3]}..."
