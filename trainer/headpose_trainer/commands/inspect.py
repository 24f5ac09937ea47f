"""`headpose-train inspect`. It needs no more than the base install."""

import json
from argparse import Namespace
from dataclasses import fields
from typing import Any

import numpy as np

from headpose_edge.model.format import CONVENTION, FORMAT, load_model
from headpose_edge.model.stage import Stage


def run(arguments: Namespace) -> None:
    model = load_model(arguments.model)
    stages: dict[str, dict[str, Any]] = {
        role: {
            "kind": stage.kind,
            "shape": stage.describe(),
            "bytes": _count_bytes(stage),
            "provenance": model.provenance.get(role, {}),
        }
        for role, stage in model.stages.items()
    }
    version, size, checksum = model.file
    if arguments.json:
        facts = {"format": FORMAT, "version": version, "bytes": size, "checksum": checksum}
        print(json.dumps({**facts, "convention": CONVENTION, "stages": stages}))
        return
    print(f"{arguments.model}: {FORMAT} model, format version {version}, {size:,} bytes")
    print(f"checksum    {checksum}\nconvention  {CONVENTION}")
    for role, stage in stages.items():
        print(f"\n{role}: {stage['kind']}, {stage['bytes']:,} bytes\n  {stage['shape']}")
        print("  provenance:")
        for key, value in stage["provenance"].items():
            for item in value if isinstance(value, list) else [value]:
                print(f"    {_show(key):<13} {_show(item)}")


def _count_bytes(stage: Stage) -> int:
    tables = (getattr(stage, field.name) for field in fields(stage))
    return sum(table.nbytes for table in tables if isinstance(table, np.ndarray))


def _show(value: Any) -> str:
    """Text from the file, with no control characters for the terminal to obey."""
    if isinstance(value, dict):
        return ", ".join(f"{_show(key)} {_show(item)}" for key, item in value.items())
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)
