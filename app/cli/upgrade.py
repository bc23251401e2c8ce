"""`sidelight upgrade`."""

from ..project.upgrade import upgrade_project


def run() -> None:
    """Bring this folder's project up to date with this Sidelight. It reads no picture again."""
    upgrade_project()
