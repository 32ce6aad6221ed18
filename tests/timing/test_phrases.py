import pytest

from querybeat.doors.console.editor import when
from querybeat.errors import Invalid
from querybeat.timing.timetable import timetable_for
from tests.support.rig import at

MONDAY = at("2027-01-04 00:00:01")


def first_three(text):
    timetable = timetable_for(when.read(text, has_start=False), "UTC", MONDAY, None)
    slots = timetable.between(MONDAY, at("2028-01-01"))
    return ", ".join(f"{next(slots):%a %d %H:%M}" for _ in range(3))


@pytest.mark.parametrize(
    ("texts", "slots"),
    [
        (
            ["every day at 6:30", "Daily at 06:30", "at 6.30am every day", "each  day at '6:30'"],
            "Mon 04 06:30, Tue 05 06:30, Wed 06 06:30",
        ),
        (
            ["every day at 6pm", "at 18", "every day at 6 P.M.", "EVERY DAY AT '18:00:00'"],
            "Mon 04 18:00, Tue 05 18:00, Wed 06 18:00",
        ),
        (
            ["daily", "every day at midnight", "every day at 12am", "every day at 24:00"],
            "Tue 05 00:00, Wed 06 00:00, Thu 07 00:00",
        ),
        (
            ["every weekend at noon", "on Saturdays and Sundays at 12pm", "sat-sun at 12"],
            "Sat 09 12:00, Sun 10 12:00, Sat 16 12:00",
        ),
        (
            ["every Tues, Thursday at 9", "weekly on tue and thu at 9am"],
            "Tue 05 09:00, Thu 07 09:00, Tue 12 09:00",
        ),
        (["every day at 6:30 and 18:30"], "Mon 04 06:30, Mon 04 18:30, Tue 05 06:30"),
        (
            ["every month on the 1st and 15th at 7", "on the 1, 15 of every month at 7:00"],
            "Fri 15 07:00, Mon 01 07:00, Mon 15 07:00",
        ),
        (["on the last day of the month at 23:00"], "Sun 31 23:00, Sun 28 23:00, Wed 31 23:00"),
        (["every 2 days at 6:30"], "Mon 04 06:30, Wed 06 06:30, Fri 08 06:30"),
        (["every hour at 15", "hourly at :15"], "Mon 04 00:15, Mon 04 01:15, Mon 04 02:15"),
    ],
)
def test_a_phrase_means_what_it_says(texts, slots):
    assert {text: first_three(text) for text in texts} == dict.fromkeys(texts, slots)


@pytest.mark.parametrize(
    "text", ["every weekday at 06:30", "weekdays at 6:30am", "monday to friday at 6:30"]
)
def test_a_weekday_is_monday_to_friday_and_reads_back_in_words(text):
    trigger = when.read(text, has_start=False)
    slots = timetable_for(trigger, "UTC", None, None).between(MONDAY, at("2027-01-11"))
    assert [f"{slot:%d %H:%M}" for slot in slots] == [f"0{day} 06:30" for day in range(4, 9)]
    assert when.show(trigger, has_start=False) == "at 06:30 on Monday to Friday"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("every day at 25:00", "no time of day '25:00'"),
        ("every day at 13pm", "no time of day '13pm'"),
        ("every day at 6:30 and 18:00", "same minutes"),
        ("every funday at 6:30", "every weekday at 6:30"),
        ("every funday", "every weekday at 6:30"),
        ("whenever it rains", "every weekday at 6:30"),
        ("on the 32nd of the month", "32"),
        ("every 10 minutes at 5", "time of day"),
    ],
)
def test_what_is_unclear_is_refused(text, said):
    with pytest.raises(Invalid, match=said):
        when.read(text, has_start=False)
