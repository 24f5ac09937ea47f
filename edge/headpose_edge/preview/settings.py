"""Whether the page for aiming the camera is served, and on which port."""

from typing import Annotated

from msgspec import Meta, Struct


class PreviewSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """There is no address to set: the page shows the camera, so it stays on loopback."""

    enabled: bool = False
    port: Annotated[int, Meta(ge=0, le=65535)] = 8090  # 0 takes any free port
