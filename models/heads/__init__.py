"""The heads, which share one interface."""
