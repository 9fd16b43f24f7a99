"""Runs an agent's tool only once `harness-rig serve` has approved that call."""

from ._client import Client
from ._server import NotApproved, Refused, Started, Unreachable

__all__ = ["Client", "NotApproved", "Refused", "Started", "Unreachable"]
