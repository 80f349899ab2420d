"""The heading classifier: a small network in which the candidates of one style share evidence.

Training runs the same code on tensors. training/headings/MODEL_CARD.md describes it.
"""

from collections.abc import Callable
from functools import cache
from operator import matmul
from pathlib import Path
from typing import Any

import numpy as np

from gridlift.assembly.heading_candidates import Candidate
from gridlift.datamodel.array_types import Array
from gridlift.nn.blas import multiply_unthreaded

WEIGHTS_PATH = Path(__file__).with_name("heading_model.npz")


@cache
def _load_weights() -> dict[str, Array]:
    with np.load(WEIGHTS_PATH) as archive:
        return dict(archive)


def index_styles(candidates: list[Candidate]) -> Array:
    """Return a dense index of the style of each candidate."""
    indices: dict[object, int] = {}
    return np.array([indices.setdefault((c.style, bool(c.numbering)), len(indices)) for c in candidates])


def run_network(
    weights: dict[str, Any],
    features: Any,
    pool_styles: Callable[[Any], Any],
    rarity: Any,
    multiply: Callable[[Any, Any], Any] = matmul,
) -> Any:
    """Return a logit for each row of `features`.

    `pool_styles` replaces each row by the mean of its style. `rarity` is a column of 1 / the size of that style.
    """
    hidden = (multiply(features, weights["input"]) + weights["input_bias"]).clip(0)
    context = multiply(pool_styles(hidden), weights["style"]) + rarity * weights["rarity"]
    hidden = (multiply(hidden, weights["hidden"]) + context + weights["hidden_bias"]).clip(0)
    return multiply(hidden, weights["output"])


def predict_logits(features: Array, style_indices: Array) -> Array:
    """Return, for each row of `features`, the logit that the candidate is a heading."""
    counts = np.bincount(style_indices)
    order, starts = style_indices.argsort(), counts.cumsum() - counts
    rarity = (1 / counts).astype(np.float32)[style_indices, None]

    def pool_styles(rows: Array) -> Array:
        return np.add.reduceat(rows[order], starts)[style_indices] * rarity

    return run_network(_load_weights(), features, pool_styles, rarity, multiply_unthreaded)
