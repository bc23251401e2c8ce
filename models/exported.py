"""The encoder's layers of an exported model, which ONNX Runtime runs."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .attention import Prefix
from .inputs import Pack

LAYERS = "layers.onnx"
# Its fused kernel takes longer than the sum and the norm apart.
_SLOWER = ["SkipLayerNormFusion"]


def layer_inputs(states: Tensor, pack: Pack, prefix: Prefix | None) -> dict[str, Tensor]:
    inputs = {"states": states, "rows": pack.rows, "mask": pack.mask, "places": pack.unpad}
    if prefix is None:
        return inputs
    keys, values = torch.stack([*prefix.keys]), torch.stack([*prefix.values])
    return inputs | {"owners": pack.owners, "keys": keys, "values": values, "slots": prefix.mask}


class ExportedLayers(nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Or it reports to its makers as it loads.
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # torch comes next.
        try:
            self.session: Any = onnxruntime.InferenceSession(
                path, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER
            )
        except Exception as error:  # Its errors share no other base.
            raise ValueError(str(error)) from None

    def forward(self, states: Tensor, pack: Pack, prefix: Prefix | None) -> Tensor:
        inputs = {
            name: tensor.numpy() for name, tensor in layer_inputs(states, pack, prefix).items()
        }
        (states_out,) = self.session.run(None, inputs)
        return torch.from_numpy(states_out)
