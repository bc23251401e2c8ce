"""Sidelight beside its baselines. docs/performance.md has the commands and the method."""
