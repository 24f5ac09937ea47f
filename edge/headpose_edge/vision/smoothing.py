"""A One Euro filter (Casiez, Roussel and Vogel, 2012): steady at rest, and prompt in motion."""

from math import hypot, tau

_RESTING_HERTZ = 0.8
_SPEED_HERTZ = 2.0


class OneEuro:
    """Smooths three numbers that move together. `gain` is the hertz added by a unit a second."""

    __slots__ = ("_speeds", "values")

    def __init__(self, values: list[float]) -> None:
        self.values = values
        self._speeds = (0.0, 0.0, 0.0)

    def update(self, values: list[float], elapsed: float, gain: float) -> list[float]:
        (a, b, c), (new_a, new_b, new_c) = self.values, values
        step_a, step_b, step_c = new_a - a, new_b - b, new_c - c
        speed_a, speed_b, speed_c = self._speeds
        share = _share(_SPEED_HERTZ, elapsed)
        self._speeds = (
            speed_a + share * (step_a / elapsed - speed_a),
            speed_b + share * (step_b / elapsed - speed_b),
            speed_c + share * (step_c / elapsed - speed_c),
        )
        share = _share(_RESTING_HERTZ + gain * hypot(*self._speeds), elapsed)
        self.values = [a + share * step_a, b + share * step_b, c + share * step_c]
        return self.values


def _share(hertz: float, elapsed: float) -> float:
    return 1 / (1 + 1 / (tau * hertz * elapsed))
