"""Write the small PyTorch and safetensors files in `torch_files/`."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn

FOLDER = Path(__file__).with_name("torch_files")
FOLDER.mkdir(exist_ok=True)

torch.manual_seed(0)
model = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2))
torch.save(model.state_dict(), FOLDER / "weights.pt")
torch.save(model.state_dict(), FOLDER / "legacy.pt", _use_new_zipfile_serialization=False)
torch.save(model, FOLDER / "whole.pt")
save_file(model.state_dict(), FOLDER / "weights.safetensors", metadata={"format": "pt"})
extras = [
    torch.ones(2, 3, dtype=torch.bfloat16).t(),
    nn.Parameter(torch.ones(1)),
    torch.Size([4, 5]),
]
torch.save({"model": model.state_dict(), "width": 2, "extras": extras}, FOLDER / "run.pt")
