import pytest

from headpose_edge.errors import InputError
from headpose_edge.replay.speed import SpeedLog

CLEAN = "seconds,kmh\n1,0\n2.5,48.5\n10,\n1200,-4\n"


def read(folder, text):
    (folder / "speed.csv").write_bytes(text.encode())
    return SpeedLog(folder / "speed.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\t\n", "\tN/A\n"),
        "Van 12, May\n\n" + CLEAN.replace("\n", "\n,\n") + "Average,14.8\n",
        CLEAN.replace("seconds,kmh", "Time (s),Speed [km/h]"),
        CLEAN.replace("2.5,48.5", "2.5 s,48.5 km/h").replace("-", "−"),
        CLEAN.replace("kmh\n", "kmh\ns,km/h\n# first lap\n").replace("1200", '"1,200.0"'),
        CLEAN.replace("1200", "1\xa0200"),
        "note,KMH,Seconds\nback,-4,1200\n,,10\n,48.5,2.5\n,0,1\n",
    ],
)
def test_each_speed_holds_until_the_next_however_the_file_was_saved(tmp_path, text):
    log = read(tmp_path, text)
    speeds = [log.at(seconds) for seconds in (0, 1, 2.4, 2.5, 9, 10, 1199, 5000)]
    assert speeds == [None, 0, 0, 48.5, 48.5, None, None, -4]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("seconds,mph\n0,30\n", "no header line with the columns"),
        ("seconds,speed\n0,30\n", "no header line with the columns"),
        ("seconds,kmh\n", "no speeds"),
        ("seconds,kmh\n0,30 mph\n", "line 2: kmh must be"),
        ("seconds,kmh\n0,1\n12:30,5\n", "line 3: seconds must be"),
        ("seconds,kmh\n,5\n", "line 2: no seconds"),
        ("seconds,kmh\n0,48,5\n", "line 2: more cells"),
        ('seconds,kmh\n"1,200",48.5\n', "ambiguous"),
        ('seconds,kmh\n"1,200.5",48\n"1,234",50\n', "line 3.*ambiguous"),
        ("seconds;kmh\n1.200;48,5\n", "ambiguous"),
        ('seconds,kmh,note\n0,5,"go\n1,6,\n', "line 2: a quote"),
        ("seconds,kmh\n1790000000,50\n", "count them from its start"),
    ],
)
def test_a_doubtful_log_is_refused_with_the_cause(tmp_path, text, problem):
    with pytest.raises(InputError, match=f"speed.csv.*{problem}"):
        read(tmp_path, text).check_reaches(60)
