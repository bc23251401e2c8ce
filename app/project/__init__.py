"""Making a project, switching its preset, and upgrading it."""
