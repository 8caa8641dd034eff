"""The temperature paper's studies of its network, for the comparison feature."""

from collections.abc import Mapping
from typing import get_args

from railapp.analyses.temperature.settings import Activation, Algorithm

SCORES = (
    ("paper_split_largest_error_c", "largest error on the paper's split", "C"),
    ("paper_split_rmse_c", "RMSE on the paper's split", "C"),
    ("paper_network_rmse_c", "RMSE on held-out weeks", "C"),
)
STUDIES: dict[str, tuple[str, str, Mapping[str, Mapping[str, object]]]] = {
    "layer-sizes": ("neurons in each layer", "", {str(n): {"neurons": [n, n]} for n in (1, 2, 4, 8, 16, 30)}),
    "samples": (
        "training samples",
        "",
        {
            f"{order} {share} %": {"samples": order, "training_percent": share}
            for order in ("ordered", "random")
            for share in (10, 30, 50, 80, 100)
        },
    ),
    "activation": ("activation", "", {name: {"activation": name} for name in get_args(Activation)}),
    "algorithm": ("training algorithm", "", {name: {"algorithm": name} for name in get_args(Algorithm)}),
    "iterations": ("iterations", "", {str(n): {"epochs": n} for n in (100, 200, 400, 600, 800, 1200, 2000)}),
}
