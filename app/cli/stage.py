"""`sidelight stage`."""

from ...stages.run import run_stage


def run(name: str) -> None:
    """Run one stage in this folder. dvc.yaml calls this."""

    run_stage(name)
