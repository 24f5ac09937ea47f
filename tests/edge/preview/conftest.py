import pytest
from playwright.sync_api import expect, sync_playwright

from support import needs

SCREENS = {
    "laptop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True},
}
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
# The countdown's seconds are the only waits of exactly this length.
SHORT_COUNTDOWN = """
    const wait = setTimeout;
    window.setTimeout = (wake, ms) => wait(wake, ms === 1000 ? 100 : ms);
"""


@pytest.fixture(scope="module")
def browser():
    chromium = needs.program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def screen():
    return "laptop"


@pytest.fixture
def page(browser, screen):
    page, errors = browser.new_page(**SCREENS[screen]), []
    page.add_init_script(SHORT_COUNTDOWN)
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


@pytest.fixture
def drag(page, screen):
    """Drags between two points, given as shares of the picture, with the mouse or a finger."""

    def drag(start, end):
        (x0, y0), (x1, y1) = page.evaluate(
            """points => points.map(([x, y]) => {
                const overlay = document.querySelector("#overlay");
                const { width, height } = overlay.viewBox.baseVal;
                const point = new DOMPoint(x * width, y * height);
                const shown = point.matrixTransform(overlay.getScreenCTM());
                return [shown.x, shown.y];
            })""",
            [start, end],
        )
        if screen == "laptop":
            page.mouse.move(x0, y0)
            page.mouse.down()
            page.mouse.move(x1, y1, steps=6)
            page.mouse.up()
            return
        finger = page.context.new_cdp_session(page)
        path = [[{"x": x0 + (x1 - x0) * i / 6, "y": y0 + (y1 - y0) * i / 6}] for i in range(7)]
        for kind, points in zip(["Start", *["Move"] * 6, "End"], [*path, []], strict=True):
            finger.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    return drag
