"""The bundled model's tracker and the monitor together, on held-out photos and clips.

`pytest -s` prints the figures.
"""

from math import radians, tan

import cv2
import numpy as np
import pytest

from headpose_edge.attention.settings import PROFILE_DEFAULTS
from support.scenes import Film, background, film_clip, labels, paste

KIOSK = PROFILE_DEFAULTS["kiosk"]
FACE_METRES = 0.165
ON_TIME = 0.4  # seconds


def sitters(view):
    return [row for row in labels("london") if row["file"].startswith(f"neutral_{view}/")]


def with_sitter(picture, view, index, x=320, y=240, size=130):
    return paste(picture, "london", sitters(view)[index], x, y, size)


def labelled_glances(clip, fps, shortest_return=0.0):
    """The start and end of each second or more off the road."""
    off_road = [
        int(row["frame"]) / fps
        for row in labels("clips", clip=clip)
        if abs(float(row["yaw"])) > 25 or abs(float(row["pitch"])) > 20
    ]
    glances = []
    for seconds in off_road:
        if not glances or seconds - glances[-1][1] > max(shortest_return, 0.5 / fps):
            glances.append([seconds, seconds])
        glances[-1][1] = seconds + 1 / fps
    return [(start, end) for start, end in glances if end - start >= 1]


def worst_errors(glances, starts, ends):
    """Seconds from a glance's start, and from its end, to the nearest report of one."""
    assert glances
    errors = [[min(abs(s - a) for s in starts), min(abs(e - b) for e in ends)] for a, b in glances]
    print(f"\n{len(glances)} glances; worst start and end: {np.max(errors, 0).round(2)} s")
    return np.max(errors)


@pytest.fixture(scope="module")
def look_around():
    zones = {"left": {"yaw": [35, 90]}, "right": {"yaw": [-90, -35]}, "lap": {"pitch": [-90, -25]}}
    return film_clip("clips/look-around.mp4", zones=zones)


def zone_times(film, kind, road):
    return [e["seconds"] for e in film.events(kind) if (e["zone"] == "ahead") == road]


def test_each_glance_of_a_second_starts_and_ends_with_a_zone_event(look_around):
    film = look_around
    starts = zone_times(film, "zone_left", True) + zone_times(film, "zone_entered", False)
    ends = zone_times(film, "zone_entered", True) + zone_times(film, "zone_left", False)
    glances = labelled_glances("look-around.mp4", film.fps)
    assert worst_errors(glances, starts, ends) <= ON_TIME
    for start, end in glances:
        within = [o for o in film.observations if start + ON_TIME < o.seconds < end]
        assert within and all(o.zone != "ahead" for o in within)


def test_the_road_is_left_and_entered_on_time_unless_the_head_only_sweeps_across(look_around):
    film = look_around
    glances = labelled_glances("look-around.mp4", film.fps, shortest_return=ON_TIME)
    left, entered = zone_times(film, "zone_left", True), zone_times(film, "zone_entered", True)
    assert worst_errors(glances, left, entered) <= ON_TIME


@pytest.mark.parametrize(
    ("clip", "due", "drivers_side"),
    [
        ("failing/passenger-first.mp4", 16, 384),
        ("failing/driver-ducks.mp4", 5, 384),
        ("failing/camera-on-the-mirror.mp4", 15, 0),
        ("clips/look-around.mp4", 10, -200),
        ("clips/turn.mp4", 3.6, -200),
    ],
)
def test_a_drive_has_one_long_glance_on_time(clip, due, drivers_side):
    film = film_clip(clip, "vehicle")
    first, *_ = film.events("alert_started")
    (glance,) = film.events("alert_started", alert="long_glance")
    assert glance["seconds"] == pytest.approx(due, abs=0.7) and first["seconds"] > due - 1.5
    subjects = [o.subject for o in film.observations if o.subject and o.seconds > due - 5]
    assert all(subject.box[0] > drivers_side for subject in subjects)


def test_a_driver_who_leans_has_not_turned():
    film = film_clip("failing/leaning-62-degree-lens.mp4", "vehicle", fov=62)
    upright, leaning = film.observations[50], film.observations[65]
    assert abs(leaning.seen[0].yaw - upright.seen[0].yaw) > 12
    assert abs(leaning.subject.yaw - upright.subject.yaw) < 5


@pytest.mark.parametrize(
    ("clip", "visits"), [("failing/flickering-visitor-8fps.mp4", 1), ("clips/two-walking.gif", 2)]
)
def test_visitors_are_counted(clip, visits):
    assert film_clip(clip, "kiosk", vision=KIOSK["vision"]).last.counts["visits"] == visits


def test_a_shirt_is_no_engaged_visitor():
    film = film_clip("clips/passers-by.mp4", "kiosk", vision=KIOSK["vision"], start=120)
    assert film.last.counts["engaged_visits"] == 0


def darken(pixels):
    noise = np.empty(pixels.shape, np.int16)
    cv2.randn(noise, 0, 2)
    return cv2.addWeighted(pixels, 0.2, noise, 1, 0, dtype=cv2.CV_8U)


def grey(pixels):
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize(
    "retouch",
    [
        lambda pixels: pixels,
        lambda pixels: grey(pixels)[:, :, None],
        lambda pixels: darken(cv2.flip(grey(pixels), 1)),
    ],
    ids=["as filmed", "one channel", "dark and mirrored"],
)
def test_a_still_driver_is_alerted_for_shut_eyes_and_not_for_blinks(retouch):
    film = film_clip("clips/still.mp4", "vehicle", retouch)
    started = {event["alert"]: event["seconds"] for event in film.events("alert_started")}
    # He blinks slowly twice, and then keeps his eyes shut from 4.4 s to 8.9 s.
    assert started == pytest.approx({"eyes_closed": 6.4, "long_glance": 7.4}, abs=ON_TIME)
    assert not film.events("zone_left") and film.last.alerts == ()


def test_an_empty_scene_is_no_covered_camera():
    assert set(film_clip("clips/no-face.mp4", "vehicle").alerts()) == {"driver_not_visible"}


@pytest.mark.parametrize(("profile", "gone_for"), [(None, 1), ("vehicle", 3)])
def test_the_subject_stays_when_a_larger_face_enters(profile, gone_for):
    driver = with_sitter(background(0), "front", 0, 150, size=100)
    both = with_sitter(driver, "front", 1, 470, size=150)
    film = Film(profile, fps=10).show(8, driver).show(3, both)
    assert len(film.last.faces) == 2
    assert all(o.subject.box[0] < 200 for o in film.observations)
    film.show(gone_for, with_sitter(background(0), "front", 1, 470, size=150))
    assert film.last.faces and film.last.subject is None


def test_a_face_that_returns_elsewhere_is_lost_once_and_found_once():
    film = Film().show(1, with_sitter(background(1), "front", 2, 150, size=160))
    film.show(2, background(1)).show(1, with_sitter(background(1), "front", 2, 520, 120, 80))
    (lost,), (_, found) = film.events("face_lost"), film.events("face_found")
    assert lost["reported"] <= 1.7 and found["reported"] <= 3.6


@pytest.mark.parametrize("index", range(4))
def test_a_vanished_face_leaves_no_stale_angles(index):
    room = background(index)
    film = Film("vehicle").show(1, with_sitter(room, "front", index)).show(5.5, room)
    assert all(o.subject is None for o in film.observations[33:])
    assert film.alerts() == ["driver_not_visible"]


def test_a_camera_on_the_pillar_reads_zero_once_calibrated(tmp_path):
    picture = with_sitter(background(2), "left_3quarter", 3)
    film = Film("vehicle", tmp_path).show(1, picture)
    assert abs(film.last.seen[0].yaw) > 25
    outcome = film.monitor.start_calibration()
    film.show(2.5, picture)
    outcome.result(30)
    restarted = Film("vehicle", tmp_path).show(4, picture)
    subject = restarted.last.subject
    assert (subject.yaw, subject.pitch) == pytest.approx((0, 0), abs=3)
    assert restarted.alerts() == []


def test_a_turn_before_a_leaning_camera_stays_level_once_calibrated():
    lean = cv2.getRotationMatrix2D((320, 240), 20, 1)
    seen, calibrated = [], []
    for index in range(6):
        front, *turns = (
            cv2.warpAffine(with_sitter(background(3), view, index), lean, (640, 480))
            for view in ("front", "left_3quarter", "right_3quarter")
        )
        film = Film(fps=10)
        outcome = film.monitor.start_calibration()
        film.show(3, front)
        outcome.result(30)
        one, other = (film.show(1, turn).last for turn in turns)
        seen.append(abs(one.seen[0].pitch - other.seen[0].pitch))
        calibrated.append(abs(one.faces[0].pitch - other.faces[0].pitch))
    assert np.mean(calibrated) < 6 and np.mean(seen) > 15


def test_a_shaking_profile_never_reads_as_the_road():
    random = np.random.default_rng(0)
    alerted = 0
    for index in range(12):
        film = Film("vehicle", fps=10).show(2, with_sitter(background(4), "front", index))
        view = ("left_profile", "right_profile")[index % 2]
        profile = with_sitter(background(4), view, index)
        for _ in range(36):
            film.watch(np.roll(profile, random.integers(-4, 5, 2), (0, 1)))
        assert len(film.events("zone_entered", zone="road")) == 1 and film.last.zone != "road"
        alerted += film.alerts() == ["long_glance"]
    assert alerted >= 11


def sunglasses(picture, x):
    for side in (-1, 1):
        cv2.ellipse(picture, (x + 27 * side, 222), (23, 16), 0, 0, 360, 20, cv2.FILLED)
    return cv2.line(picture, (x - 58, 215), (x + 58, 215), 20, 3)


def backlight(picture, x):
    """A dim, washed-out head before a white window."""
    head = cv2.ellipse(np.zeros_like(picture), (x, 230), (80, 110), 0, 0, 360, 255, cv2.FILLED)
    return cv2.GaussianBlur(np.where(head, picture // 4 + 40, 250).astype(np.uint8), None, 1)


CONDITIONS = {
    "clean": lambda picture, x: picture,
    "sunglasses": sunglasses,
    "dark": lambda picture, x: darken(picture),
    "backlit": backlight,
}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_attentive_drivers_in_either_seat_raise_no_alert(condition):
    cv2.setRNGSeed(0)
    drivers, alerted = sitters("front")[::3], 0
    for index, row in enumerate(drivers):
        x = (160, 480)[index % 2]
        picture = CONDITIONS[condition](paste(background(index), "london", row, x, 240, 130), x)
        alerted += bool(Film("vehicle", fps=5).show(6, picture).alerts())
    print(f"\n{condition}: {alerted} of {len(drivers)} attentive drivers raised an alert")
    assert alerted <= 1


@pytest.mark.parametrize(
    ("camera", "field_of_view", "width", "height", "min_face"),
    [
        ("Module 2", 62.2, KIOSK["camera"]["width"], 960, KIOSK["vision"]["min_face"]),
        ("Module 3", 66, KIOSK["camera"]["width"], 720, KIOSK["vision"]["min_face"]),
        ("Module 2", 62.2, 640, 480, KIOSK["vision"]["min_face"]),
        ("Module 3 Wide", 102, KIOSK["camera"]["width"], 720, KIOSK["vision"]["min_face"]),
    ],
)
def test_visitors_at_three_metres(camera, field_of_view, width, height, min_face):
    size = FACE_METRES / 3 * width / 2 / tan(radians(field_of_view / 2))
    rows = labels("pointing04", split="test")
    angles = np.abs([(float(row["yaw"]), float(row["pitch"])) for row in rows])
    facing = [row for row, (yaw, pitch) in zip(rows, angles, strict=True) if yaw < 15 > pitch]
    turned = [
        row for row, (yaw, pitch) in zip(rows, angles, strict=True) if 38 < yaw < 60 > 3 * pitch
    ]
    random = np.random.default_rng(0)
    found = right = strays = 0
    for index in range(10):
        picture, places = background(index, width, height), (np.arange(4) + 0.5) * width / 4
        for place, group in zip(places, (facing, turned) * 2, strict=True):
            y = height * random.uniform(0.3, 0.7)
            picture = paste(picture, "pointing04", random.choice(group), place, y, size)
        film = Film("kiosk", fps=5, vision={"min_face": min_face}).show(2, picture)
        visitors = [face for face in film.last.as_json()["faces"] if face["visit"]]
        strays += film.last.counts["visits"]
        for place, is_facing in zip(places, (True, False) * 2, strict=True):
            near = [v for v in visitors if abs(v["box"][0] + size / 2 - place) < size / 2][:1]
            found += len(near)
            right += [visitor["engaged"] for visitor in near] == [is_facing]
    strays -= found
    print(
        f"\n{camera} at {width}: {size:.0f} px, {found} of 40 found, {right} right, {strays} stray"
    )
    assert right >= 38 and strays <= 1
