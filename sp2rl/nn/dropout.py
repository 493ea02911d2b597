"""Dropout that is quick on a CPU, where PyTorch's own takes a tenth of a transformer's training."""

import torch
from torch import Tensor, nn


class ByteDropout(nn.Dropout):
    """Draws a byte for each number, eight at a time. So its rate is the nearest multiple of 1/256."""

    def forward(self, inputs: Tensor) -> Tensor:
        dropped = min(round(256 * self.p), 255)
        if not (self.training and dropped) or inputs.device.type != "cpu":
            return super().forward(inputs)
        words = torch.empty(-(-inputs.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
        kept = words.view(torch.uint8)[: inputs.numel()].view(inputs.shape) >= dropped
        return inputs * kept.to(inputs.dtype).mul_(256 / (256 - dropped))


def use_byte_dropout(model: nn.Module) -> None:
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Dropout:
                setattr(parent, name, ByteDropout(child.p))
