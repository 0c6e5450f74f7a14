"""A table of readings, as people save it, gives the clean file's numbers or a message that names the place."""

from pathlib import Path

import pytest

from rlrun.errors import InputError
from rlrun.notices import collected_notices
from rlrun.tasks.inputs import series_csv
from rlrun.tasks.inputs.series_csv import read_series


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(series_csv, "_BATCH_ROWS", 2)


def read(text, cumulant="a", inputs=None):
    Path("file.csv").write_text(text.replace("|", "\n"), encoding="utf-8")
    with collected_notices() as notices:
        columns = read_series(Path("file.csv"), cumulant, inputs)
    return [column.tolist() for column in columns.inputs.values()], " ".join(notices)


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("a,b|1.5,1|2.125,0|-3,1", ""),
        ("\ufeffReadings||A , b|1.5, TRUE|,|2.125,FALSE|-3,TRUE||", ""),
        ("signal,a|a,b,c|1.5,1,x|2.125,0,|-3,1,y", "c (text)"),
        ("a;b|1,5;1|2,125;0|-3;1", ""),
        ('a,b|"1,5",1|"2,125",0|-3,1', ""),
        (",a,b|0,1.5,1|1,2.125,0|5,-3,1", "column 1 (it counts the rows)"),
        ("t,a,b|0.1,1.5,1|0.2,2.125,0|0.3,-3,1", "t (it counts the rows)"),
        ("timestamp,a,b|1700000000,1.5,1|1700000007,2.125,0|1700000009,-3,1", "timestamp (dates)"),
        ("a,b,note|1.5,1,|2.125,0,|-3,1,", "note (empty)"),
        ("day,a,b|Sun,1.5,1|Mon,2.125,0|Tue,-3,1", "day (text)"),
        ("when,a,b|2024-01-31,1.5,1|2024-02-01 06:00,2.125,0|2024-02-01T07:00:00,-3,1", "when (dates)"),
        ("when,a,b|31/01/24,1.5,1|01/02/24,2.125,0|02/02/24,-3,1", "when (dates)"),
        ("when,a,b|1/31/2024 11:00 AM,1.5,1|1/31/2024 1:00 PM,2.125,0|2/1/2024,-3,1", "when (dates)"),
        ("when,a,b|2024-10-27 02:30+02:00,1.5,1|2024-10-27 02:00+01:00,2.125,0|2024-10-28,-3,1", "when (dates)"),
        ("d,h,a,b|1.3.2024,23:00,1.5,1|2.3.2024,0:00,2.125,0|2.3.2024,1:00,-3,1", "d (dates), h (times of day)"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_readings(text, left_out):
    inputs, notice = read(text)
    assert inputs == [[1.5, 2.125, -3], [1, 0, 1]]
    assert notice.removeprefix("file.csv: these columns are not among the inputs: ").removesuffix(".") == left_out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b|1,2|3,|5,7", "line 3: b is empty"),
        ("a,b|1,NaN|3,NaN|5,7", "line 2: b is NaN"),
        ("a,b|1,off|3,4|5,7", "line 2: b is off"),
        ("a,b|1,(2.5)|3,(4)|5,7", r"line 2: b is \(2.5\)"),
        ("a;b|1;1 234,5|3;2 345|5;7", "line 2: b is 1 234,5"),
        ("a,b|1,2|3,1e999|5,7", "line 3: b is 1e999"),
        ('a|1|""|5', "line 3: a is empty"),
        ("a,b|1,2|3,4,5|5,7", "line 3: this row has 3 values"),
        ("a;b|1,234;2|3;4|5;7", "could mean 1.2340 or 1234"),
        ("when,a|2024-01-01,1|2024-02-01,2|2024-01-02,4", "line 4: when is 2024-01-02, which is earlier"),
        ("when,a|30/01/2024,1|01/02/2024,2|31/01/2024,4", "line 4: when is 31/01/2024, which is earlier"),
        ("when,a|3 March 2024,1|2 March 2024,2|1 March 2024,4", "line 3: when is 2 March 2024, which is earlier"),
        ("d,h,a|2024-01-01,9:00,1|2024-01-01,8:00,2", "line 3: d and h is 2024-01-01 8:00, which is earlier"),
        ("date,a|20240102,1|20240103,2|20240101,4", "line 4: date is 20240101, which is earlier"),
        ("when,a|2024-01-01,1|2024-01-02,2|Total,3", "line 4: when is Total, which is not a date"),
        ("when,a|2024-01-01,1|,2|2024-01-03,3", "line 3: when is empty"),
        ("1,2|3,4", "needs a header"),
        ("a,b,b|1,2,3", "the column b twice"),
        ("aa,b|1,2", "no column a, which task.cumulant names. Did you mean aa"),
        ("a,b", "no readings"),
        ("", "is empty"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_named_inputs_are_taken_as_they_are_and_other_columns_may_have_gaps():
    assert read("t,a,b,c|1,5,0,|2,7,1,3|3,6,0,", inputs=["b", "t"]) == ([[0, 1, 0], [1, 2, 3]], "")
    with pytest.raises(InputError, match=r"no column d, which task.inputs names"):
        read("a,b|1,2", inputs=["d"])


def test_with_no_cumulant_the_columns_are_listed():
    with pytest.raises(InputError, match=r"Give task.cumulant.* the columns a, b"):
        read("a,b|1,2", cumulant=None)
