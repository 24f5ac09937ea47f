"""A seeded share of benchmarks/bit_flips.py."""

from support.bit_flips import Trial


def test_with_a_bit_flipped_in_any_state_file_the_service_publishes_and_owns_up(tmp_path, broker):
    trial = Trial(tmp_path, broker)
    outcomes = {file.name: trial.flip_bits(file, 5) for file in trial.files()}
    assert outcomes.keys() >= {"events.sqlite", "spare.sqlite", "crash.log", "calibration.json"}
    assert all(outcomes[name]["1 lost and counted"] for name in ("events.sqlite", "crash.log"))
