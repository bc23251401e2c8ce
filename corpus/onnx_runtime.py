"""ONNX Runtime, with its telemetry off. Import it from here, and before any library that does."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Or it reports to its makers as it loads.

import onnxruntime

__all__ = ["onnxruntime"]
