"""Stored reports, and the outbox of those that the broker has yet to take."""

from modeshift.adapters.history.queries import read_history

__all__ = ["read_history"]
