"""Trains the main-text network."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from gridlift.backends.html import main_text_model
from gridlift.backends.html.features import FEATURE_GROUP_SIZES, ModelInputs, compute_model_inputs
from gridlift.backends.html.selection import select_segments
from gridlift.evaluate.match_counts import MatchCounts
from gridlift.evaluate.text import count_shingle_matches
from training.web.network import PAGE_TYPES, Batch, collate_batch, initialize_weights, run_network
from training.web.pages import SHINGLE_SIZE, LabeledPage, prune_page

# Oversampling factor per epoch for each dataset: the smaller datasets contain the only non-English forums and the
# only Chinese pages.
OVERSAMPLING_FACTORS = {"magic-html": 3, "articles": 3, "wcxb": 2}
_MAX_EMBEDDING_ROWS = 256
# A container's F-score weights recall this many times precision, since segments inside it can still be dropped.
_RECALL_WEIGHT = 4
# An F-score that is 0.05 lower multiplies a container's target probability by 1/e.
_INVERSE_TEMPERATURE = 20

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class TrainingConfig:
    epochs: int = 12
    batch_size: int = 6
    learning_rate: float = 0.006
    weight_decay: float = 0.1
    term_dropout: float = 0.2
    dropout: float = 0.1
    noise_std: float = 0.3
    """In standard deviations of each feature."""
    entropy_weight: float = 0.5
    auxiliary_weight: float = 0.1
    """The weight of the main-container and page-type losses."""
    pruning_probability: float = 0.7
    seed: int = 0
    ablated_group: str = ""
    """The feature group to ablate."""


def compute_inputs(page: LabeledPage, vocabulary: np.ndarray, ablated_group: str) -> ModelInputs:
    if ablated_group in main_text_model.VOCABULARY_NAMES:
        vocabulary = vocabulary * np.array([[ablated_group != name] for name in main_text_model.VOCABULARY_NAMES])
    inputs = compute_model_inputs(page.segmented, page.declared, page.headline_index, vocabulary)
    inputs.segment_features[:, np.repeat([*FEATURE_GROUP_SIZES], [*FEATURE_GROUP_SIZES.values()]) == ablated_group] = 0
    return inputs


def apply_term_dropout(inputs: ModelInputs, rate: float, rng: np.random.Generator) -> ModelInputs:
    """Drop random terms from the whole page, to simulate a site with other class names or another language."""
    dropped_words, dropped_page_types = rng.random((2, _MAX_EMBEDDING_ROWS)) < np.where(
        rng.random((2, 1)) < rate, 1, rate
    )
    dropped_hints = rng.random(_MAX_EMBEDDING_ROWS, np.float32) < rng.uniform(0, 2 * rate)
    masks = dropped_words, dropped_hints, dropped_page_types
    return inputs._replace(
        terms=tuple(terms[~mask[terms[:, 1]]] for terms, mask in zip(inputs.terms, masks, strict=True))
    )


def add_feature_noise(batch: Batch, noise_std: float) -> Batch:
    """Add one random offset per page to each feature, so that the network cannot memorize a site's exact values."""

    def add_noise(values, page_index):
        return values + (noise_std * values.std(0) * torch.randn(len(batch.root_index), values.shape[1]))[page_index]

    return batch._replace(
        segment_features=add_noise(batch.segment_features, batch.page_index[batch.parent_index]),
        container_features=add_noise(batch.container_features, batch.page_index),
    )


class Targets(NamedTuple):
    """The training targets of a batch."""

    labels: torch.Tensor
    token_counts: torch.Tensor
    loss_weights: torch.Tensor
    """Each segment's weight in the cross-entropy, normalized so that no page and no segment is negligible."""
    container_probabilities: torch.Tensor
    page_type: torch.Tensor


def compute_targets(page: LabeledPage, inputs: ModelInputs) -> tuple[np.ndarray, ...]:
    token_counts = (page.token_counts + 0.5) * (np.arange(len(page.token_counts)) != page.headline_index)
    raw_weights = token_counts**0.7
    sums = np.cumsum([[0, *page.token_counts * page.labels], [0, *page.token_counts]], 1)
    true_positives, size = sums[:, inputs.container_end] - sums[:, inputs.container_start]
    container_scores = np.exp(
        _INVERSE_TEMPERATURE * (1 + _RECALL_WEIGHT) * true_positives / (size + _RECALL_WEIGHT * sums[0, -1] + 1)
    )
    loss_weights = raw_weights / (raw_weights @ (page.labels + 0.5) + 1)
    return (
        page.labels,
        token_counts,
        loss_weights,
        container_scores / container_scores.sum(),
        np.eye(len(PAGE_TYPES))[[PAGE_TYPES.index(page.page_type)]],
    )


def compute_loss(
    weights: dict[str, torch.Tensor], batch: Batch, targets: Targets, config: TrainingConfig
) -> torch.Tensor:
    """Return 1 - soft F1 per page, plus the segment, main-container and page-type cross-entropies."""
    predictions = run_network(weights, add_feature_noise(batch, config.noise_std), config.dropout)
    labels, token_counts, loss_weights, container_probabilities, page_type = targets
    entropies = [
        functional.binary_cross_entropy_with_logits(prediction.logits[:, 0], labels, loss_weights, reduction="sum")
        for prediction in predictions
    ]
    auxiliary_loss = sum(
        functional.cross_entropy(prediction.page_type_embedding @ weights["page_type_head"], page_type, reduction="sum")
        - container_probabilities @ prediction.container_probabilities[:, 0].log()
        for prediction in predictions[1:]
    )
    probabilities = predictions[-1].logits[:, 0].sigmoid()
    # A keep/drop boundary between two main-text segments also loses the shingles that span it.
    spanning_shingles = labels[1:].minimum(labels[:-1]) * token_counts[1:].minimum(token_counts[:-1]).clamp(
        max=SHINGLE_SIZE - 1
    )
    lost_shingles = functional.pad(probabilities.diff().abs() * spanning_shingles / 2, (1, 0))
    true_positives, sizes = (
        torch.zeros(len(page_type)).index_add(0, batch.page_index[batch.parent_index], part)
        for part in (probabilities * token_counts * labels - lost_shingles, (probabilities + labels) * token_counts)
    )
    entropy = entropies[-1] + 0.3 * sum(entropies[:-1])
    f1_loss = (1 - 2 * true_positives / (sizes + 1)).sum()
    return (f1_loss + config.entropy_weight * entropy + config.auxiliary_weight * auxiliary_loss) / len(page_type)


def train_network(pages: list[LabeledPage], vocabulary: np.ndarray, config: TrainingConfig) -> Weights:
    torch.manual_seed(config.seed)
    rng, dropout_rng = Random(config.seed), np.random.default_rng(config.seed)
    examples = [
        (page, compute_inputs(page, vocabulary, config.ablated_group)) for page in pages if page.segmented.segments
    ]
    epoch_examples = [pair for pair in examples for _ in range(OVERSAMPLING_FACTORS.get(pair[0].dataset, 1))]
    weights = initialize_weights(examples[0][1], vocabulary)
    optimizer = torch.optim.AdamW(
        weights.values(), config.learning_rate, (0.9, 0.98), weight_decay=config.weight_decay, fused=True
    )
    batch_starts = range(0, len(epoch_examples) - config.batch_size + 1, config.batch_size)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer,
        config.learning_rate,
        config.epochs * len(batch_starts),
        pct_start=0.1,
        anneal_strategy="linear",
        cycle_momentum=False,
    )
    for _ in range(config.epochs):
        rng.shuffle(epoch_examples)
        for start in batch_starts:
            batch_inputs, targets = [], []
            for page, inputs in epoch_examples[start : start + config.batch_size]:
                if rng.random() < config.pruning_probability:
                    page = prune_page(page, rng)
                    inputs = compute_inputs(page, vocabulary, config.ablated_group)
                batch_inputs.append(apply_term_dropout(inputs, config.term_dropout, dropout_rng))
                targets.append(compute_targets(page, inputs))
            batch_targets = Targets(
                *(torch.tensor(np.concatenate(parts)).float() for parts in zip(*targets, strict=True))
            )
            optimizer.zero_grad()
            compute_loss(weights, collate_batch(batch_inputs), batch_targets, config).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)
            optimizer.step()
            schedule.step()
    return {name: values.detach().numpy() for name, values in weights.items() if not name.startswith("page_type_head")}


def evaluate_page(
    page: LabeledPage, network: main_text_model.Network, vocabulary: np.ndarray, ablated_group: str = ""
) -> MatchCounts:
    if not page.segmented.segments:
        return count_shingle_matches(page.ground_truth, "")
    keep = select_segments(
        page.segmented,
        main_text_model.compute_probabilities(network, compute_inputs(page, vocabulary, ablated_group)),
        page.headline_index,
    )
    return count_shingle_matches(
        page.ground_truth,
        "\n".join(segment.text for segment, is_kept in zip(page.segmented.segments, keep, strict=True) if is_kept),
    )


def save_weights(weights: Weights, vocabulary: np.ndarray) -> None:
    stored = {name: values.astype(np.float16) for name, values in weights.items()}
    for name, bucket_to_row in zip(main_text_model.VOCABULARY_NAMES, vocabulary, strict=True):
        buckets = np.flatnonzero(bucket_to_row)
        stored[f"{name}_vocabulary"] = np.array([buckets, bucket_to_row[buckets]], np.int32)
    np.savez_compressed(main_text_model.WEIGHTS_PATH, **stored)
