"""A detector at work over time. pipeline.py is the one way through it, and the ledger its one record."""

from noneof.workspace.workspace import Workspace

__all__ = ["Workspace"]
