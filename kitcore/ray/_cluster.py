"""Joins a Ray cluster, or starts one that stays on this machine."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import ray

from ..types import ConfigError

_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
# Every private name of Ray's that is used, with its value while a local cluster starts. If a release renames one,
# the patch raises and nothing starts. A test pins them, and pyproject.toml caps the version.
PRIVATE = {
    # With clusters off, Ray binds to loopback, and does not ask the network for this machine's address.
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,
    # Even with the dashboard and usage reporting off, this server calls the clouds' metadata addresses.
    "ray._private.node.Node.start_api_server": lambda *_, **__: None,
    # One machine needs no autoscaler, and no log is sent to the driver. Each would be a process of its own.
    "ray._private.node.Node.start_monitor": lambda *_, **__: None,
    "ray._private.node.Node.start_log_monitor": lambda *_, **__: None,
    # Under `uv run`, Ray would copy the working folder and install its packages again for the workers.
    "ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,
}


@contextmanager
def connected(address: str, cpus: int | None) -> Iterator[None]:
    """Ray's processes end with the thread that started them, so this cannot be moved to a pool's thread."""
    if ray.is_initialized():
        yield
        return
    try:
        try:
            if address == "local":
                _start_local(cpus)
            else:
                ray.init(address, **_QUIET)
        except Exception as error:  # a start that times out raises the bare class
            raise ConfigError(f"Cannot use Ray at {address!r}: {error}") from None
        yield
    finally:
        ray.shutdown()


def _start_local(cpus: int | None) -> None:
    with ExitStack() as patches:
        patches.enter_context(
            mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
        )
        for name, value in PRIVATE.items():
            patches.enter_context(mock.patch(name, value))
        # Finding a TPU would also call a metadata address.
        ray.init("local", num_cpus=cpus, num_gpus=0, resources={"TPU": 0}, include_dashboard=False, **_QUIET)
