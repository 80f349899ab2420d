"""The main-text network on tensors, for batches of pages. `main_text_model.py` runs the same network in kernels."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gridlift.backends.html.features import ModelInputs
from gridlift.backends.html.main_text_model import (
    CONTAINER_WIDTH,
    EMBEDDING_WIDTH,
    MAX_LOGIT,
    MAX_SUMMED_DEPTH,
    MESSAGE_WIDTH,
    PAGE_WIDTH,
    POOLING_RADIUS,
    ROUND_COUNT,
    SEGMENT_WIDTH,
    VOCABULARY_NAMES,
)

PAGE_TYPES = ("article", "forum", "documentation", "service", "product", "collection", "listing")


class Batch(NamedTuple):
    """The fields of several pages' `ModelInputs`, with indices into the whole batch."""

    segment_features: Tensor
    container_features: Tensor
    page_features: Tensor
    word_terms: Tensor
    segment_hint_terms: Tensor
    container_hint_terms: Tensor
    page_type_terms: Tensor
    segment_size: Tensor
    parent_index: Tensor
    heading_index: Tensor
    path_id: Tensor
    container_start: Tensor
    container_end: Tensor
    container_path_id: Tensor
    page_index: Tensor
    """For each container, the index of its page."""
    root_index: Tensor
    """For each page, the index of the container that covers all of it."""


class Prediction(NamedTuple):
    """The output of the network after one message-passing round."""

    logits: Tensor
    """For each segment, the logit that it is main text."""
    container_probabilities: Tensor | None = None
    """For each container, the probability that it is the best match for the main text."""
    page_type_embedding: Tensor | None = None
    """For each page, the embedding from which training predicts the page type."""


def collate_batch(pages: list[ModelInputs]) -> Batch:
    parts = []
    segment_offset = container_offset = 0
    for page_index, page in enumerate(pages):
        n, m = len(page.segment_features), len(page.container_features)
        words, hints, page_types = page.terms
        is_segment_hint = hints[:, 0] < n
        parts.append(
            (
                page.segment_features,
                page.container_features,
                page.page_features,
                words + np.array([segment_offset, 0]),
                hints[is_segment_hint] + np.array([segment_offset, 0]),
                hints[~is_segment_hint] + np.array([container_offset - n, 0]),
                page_types + np.array([page_index, 0]),
                page.segment_size.astype(np.float32)[:, None],
                page.parent_index + container_offset,
                page.heading_index + segment_offset,
                page.path_id + segment_offset,
                page.container_start + segment_offset,
                page.container_end + segment_offset,
                page.container_path_id + container_offset,
                np.full(m, page_index),
                np.array([container_offset + m - 1]),
            )
        )
        segment_offset, container_offset = segment_offset + n, container_offset + m
    return Batch(*(torch.from_numpy(np.concatenate(field)) for field in zip(*parts, strict=True)))


def initialize_weights(example: ModelInputs, vocabulary: np.ndarray) -> dict[str, Tensor]:
    shapes = {
        "container": (example.container_features.shape[1] + EMBEDDING_WIDTH + PAGE_WIDTH, CONTAINER_WIDTH),
        "about": (example.page_features.shape[1] + EMBEDDING_WIDTH, PAGE_WIDTH),
        "page_type_head": (EMBEDDING_WIDTH, len(PAGE_TYPES)),
        "above": (CONTAINER_WIDTH, EMBEDDING_WIDTH),
        "piece": (example.segment_features.shape[1] + 3 * EMBEDDING_WIDTH, SEGMENT_WIDTH),
        "opinion": (SEGMENT_WIDTH, 1),
    }
    down_width = SEGMENT_WIDTH + 5 * MESSAGE_WIDTH + 7 + CONTAINER_WIDTH + 2 * EMBEDDING_WIDTH
    for round_index in range(ROUND_COUNT):
        shapes[f"message{round_index}"] = (SEGMENT_WIDTH, MESSAGE_WIDTH - 1)
        shapes[f"up{round_index}"] = (CONTAINER_WIDTH + 4 * MESSAGE_WIDTH + 2, CONTAINER_WIDTH)
        shapes[f"claim{round_index}"] = (CONTAINER_WIDTH, 1)
        shapes[f"kind{round_index}"] = (CONTAINER_WIDTH + PAGE_WIDTH, EMBEDDING_WIDTH)
        shapes[f"above{round_index}"] = (CONTAINER_WIDTH, EMBEDDING_WIDTH)
        shapes[f"down{round_index}"] = (down_width, SEGMENT_WIDTH)
        shapes[f"opinion{round_index}"] = (SEGMENT_WIDTH, 1)
    weights = {name: torch.randn(rows, columns) * 0.6 / rows**0.5 for name, (rows, columns) in shapes.items()}
    weights |= {f"{name}_bias": torch.zeros(columns) for name, (_, columns) in shapes.items()}
    for name, bucket_to_row in zip(VOCABULARY_NAMES, vocabulary, strict=True):
        weights[name] = torch.randn(int(bucket_to_row.max()) + 1, EMBEDDING_WIDTH) * 0.02
    return {name: values.requires_grad_() for name, values in weights.items()}


def run_network(weights: dict[str, Tensor], batch: Batch, dropout: float) -> list[Prediction]:
    """Return the initial prediction, followed by the prediction after each message-passing round."""
    n, m, page_count = len(batch.segment_features), len(batch.container_features), len(batch.page_features)

    def apply_linear(name: str, values: Tensor) -> Tensor:
        return values @ weights[name] + weights[f"{name}_bias"]

    def apply_layer(name: str, *parts: Tensor) -> Tensor:
        values = apply_linear(name, torch.cat(parts, 1))
        # Drop whole channels: the segments of a page are too correlated for element-wise dropout to have an effect.
        return values.relu() * functional.dropout(torch.ones(values.shape[1]), dropout)

    def embed_terms(name: str, terms: Tensor, owner_count: int) -> Tensor:
        return _sum_groups(_take_rows(weights[name], terms[:, 1]), terms[:, 0], owner_count).tanh()

    def sum_ancestors(values: Tensor) -> Tensor:
        """Return, for each segment, the sum of `values` over all containers that enclose it."""
        differences = _sum_groups(values, batch.container_start, n + 1).index_add(0, batch.container_end, -values)
        return differences.cumsum(0)[:-1]

    depth_divisor = sum_ancestors(torch.ones(m, 1)).clip(MAX_SUMMED_DEPTH) * (4 / MAX_SUMMED_DEPTH)
    page_state = apply_layer("about", batch.page_features, embed_terms("kinds", batch.page_type_terms, page_count))
    container_state = apply_layer(
        "container",
        batch.container_features,
        embed_terms("hints", batch.container_hint_terms, m),
        _take_rows(page_state, batch.page_index),
    )
    segment_state = apply_layer(
        "piece",
        batch.segment_features,
        embed_terms("words", batch.word_terms, n),
        embed_terms("hints", batch.segment_hint_terms, n),
        sum_ancestors(apply_linear("above", container_state)) / depth_divisor,
    )
    predictions = [Prediction(apply_linear("opinion", segment_state))]
    pooling_weight, index = (batch.segment_size / 100) ** 0.5, torch.arange(n)
    root = batch.root_index[batch.page_index]
    page_start, page_end = (edge[root[batch.parent_index]] for edge in (batch.container_start, batch.container_end))
    window = (index - POOLING_RADIUS).maximum(page_start), (index + POOLING_RADIUS + 1).minimum(page_end)
    for round_index in range(ROUND_COUNT):
        probability = predictions[-1].logits.sigmoid()
        message = torch.cat([probability, apply_linear(f"message{round_index}", segment_state)], 1)
        # Column 0 accumulates the weights of the mean, and column 1 the expected size of the main text.
        main_size = probability * batch.segment_size / 100
        weighted_messages = torch.cat([pooling_weight, main_size, message * pooling_weight], 1)
        container_sums = _sum_ranges(weighted_messages, batch.container_start, batch.container_end)
        peer_sums = _sum_peers(container_sums, batch.container_path_id)
        means, page_main_size = _compute_mean(container_sums), _take_rows(container_sums[:, 1:2], root) + 0.1
        container_state = container_state + apply_layer(
            f"up{round_index}",
            container_state,
            means,
            _compute_mean(peer_sums),
            torch.cat([container_sums[:, 1:2], peer_sums[:, 1:2]], 1) / page_main_size,
            _take_rows(means, root),
            _take_rows(message, batch.container_start),
        )
        claims = apply_linear(f"claim{round_index}", container_state).clip(-MAX_LOGIT, MAX_LOGIT).exp()
        container_probabilities = claims / _sum_peers(claims, batch.page_index)
        page_type = apply_layer(f"kind{round_index}", _take_rows(container_state, batch.root_index), page_state)
        path_sums = _sum_peers(weighted_messages, batch.path_id)
        before, after = _sum_ranges(main_size, page_start, index), _sum_ranges(main_size, index + 1, page_end)
        fractions = torch.cat([before, after, path_sums[:, 1:2]], 1) / _take_rows(page_main_size, batch.parent_index)
        segment_state = segment_state + apply_layer(
            f"down{round_index}",
            segment_state,
            _take_rows(message, (index - 1).maximum(page_start)),
            _take_rows(message, (index + 1).minimum(page_end - 1)),
            _take_rows(message, batch.heading_index),
            _compute_mean(path_sums),
            _compute_mean(_sum_ranges(weighted_messages, *window)),
            fractions,
            (fractions.clip(0) + 0.001) ** 0.25,
            _take_rows(container_state, batch.parent_index),
            sum_ancestors(apply_linear(f"above{round_index}", container_state)) / depth_divisor,
            sum_ancestors(container_probabilities),
            _take_rows(page_type, batch.page_index[batch.parent_index]),
        )
        logits = apply_linear(f"opinion{round_index}", segment_state)
        predictions.append(Prediction(logits, container_probabilities, page_type))
    return predictions


def _take_rows(values: Tensor, index: Tensor) -> Tensor:
    """Its gradient is quicker than that of `values[index]`."""
    return values.index_select(0, index)


def _sum_groups(values: Tensor, groups: Tensor, group_count: int) -> Tensor:
    return torch.zeros(group_count, values.shape[1]).index_add(0, groups, values)


def _sum_peers(values: Tensor, groups: Tensor) -> Tensor:
    """Return, for each row, the sum of the rows of its group."""
    return _take_rows(_sum_groups(values, groups, len(values)), groups)


def _sum_ranges(values: Tensor, start: Tensor, end: Tensor) -> Tensor:
    prefix_sums = functional.pad(values.cumsum(0), (0, 0, 1, 0))
    return _take_rows(prefix_sums, end) - _take_rows(prefix_sums, start)


def _compute_mean(sums: Tensor) -> Tensor:
    return sums[:, 2:] / sums[:, :1]
