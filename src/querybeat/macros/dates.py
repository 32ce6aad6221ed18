"""moment's English calendar: its names, and weeks that start on Sunday."""

from datetime import date, timedelta

# Not the `calendar` module's, which follow the process's locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


def weekday(day: date) -> int:
    """Sunday is 0."""
    return day.isoweekday() % 7


def day_of_year(day: date) -> int:
    return day.timetuple().tm_yday


def quarter(day: date) -> int:
    return (day.month + 2) // 3


def week(day: date) -> int:
    """Week 1 holds the 1st of January."""
    return (day_of_year(_saturday(day)) + 6) // 7


def week_year(day: date) -> int:
    return _saturday(day).year


def _saturday(day: date) -> date:
    return day + timedelta(days=6 - weekday(day))
