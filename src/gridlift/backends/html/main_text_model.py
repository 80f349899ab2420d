"""The main-text classifier: a small message-passing network over segments and their containers.

`training/web/network.py` defines the same network on tensors. Layer names are keys of main_text.npz: `about` encodes
the page, `piece` a segment, and `above` a container for its descendants; `opinion`, `claim` and `kind` are the
segment, main-container and page-type heads.
"""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gridlift.backends.html.dense_layers import WIDTH, add_activation, add_input, pack_layers, start_layer
from gridlift.backends.html.features import ModelInputs, compute_model_inputs
from gridlift.backends.html.metadata import DeclaredMetadata
from gridlift.backends.html.segments import SegmentedPage
from gridlift.backends.html.tokenizer import BUCKET_COUNT
from gridlift.datamodel.array_types import Array, Doubles, Floats2D, Ints, Ints2D
from gridlift.errors import LimitError
from gridlift.jit import as_runtime_int, jit_kernel, jit_subroutine

WEIGHTS_PATH = Path(__file__).with_name("main_text.npz")
VOCABULARY_NAMES = ("words", "hints", "kinds")
ROUND_COUNT = 2
SEGMENT_WIDTH, CONTAINER_WIDTH, PAGE_WIDTH, EMBEDDING_WIDTH = WIDTH, 32, 8, 12
MESSAGE_WIDTH = 13
"""A segment's message is its probability and an embedding."""
# Larger logits saturate in float32, and a page whose segments all have probability 0 would produce no output.
MAX_LOGIT = 12
# Above this many enclosing containers, as with unclosed tags, their messages are averaged instead of summed.
MAX_SUMMED_DEPTH = 12
# Window radius, in segments, for pooling predictions: about one card or post.
POOLING_RADIUS = 5
# Classification uses about 2 kB per segment. A long filing or a novel has tens of thousands of segments.
MAX_SEGMENTS = 250_000

_MAIN_SIZE, _POOLING_WEIGHT, _SUM_WIDTH = MESSAGE_WIDTH, MESSAGE_WIDTH + 1, 16
"""A row of sums holds weighted messages, then the expected size of the main text and the weight, then padding."""


class Network(NamedTuple):
    weights: Array
    """The layers, in the order of their use."""
    embeddings: tuple[Array, ...]
    """A table for each of VOCABULARY_NAMES."""


def predict_main_text(page: SegmentedPage, declared: DeclaredMetadata, headline_index: int | None) -> np.ndarray:
    """Return, for each segment of `page`, the probability that it is main text."""
    if len(page.segments) > MAX_SEGMENTS:
        raise LimitError(f"the page has more than {MAX_SEGMENTS:,} paragraphs; split it into smaller pages")
    network, vocabulary = _load_model()
    return compute_probabilities(network, compute_model_inputs(page, declared, headline_index, vocabulary))


def compute_probabilities(network: Network, inputs: ModelInputs) -> np.ndarray:
    n, m = len(inputs.segment_features), len(inputs.container_features)
    words, hints, page_type = (
        _embed_terms(terms, table, row_count)
        for terms, table, row_count in zip(inputs.terms, network.embeddings, (n, n + m, 1), strict=True)
    )
    features = inputs.segment_features, inputs.container_features, inputs.page_features
    parents = inputs.parent_index, inputs.container_parent_index
    encoded = _encode_page(network.weights, *features, words, hints, page_type, *parents)
    groups = inputs.heading_index, inputs.path_id, inputs.container_start, inputs.container_path_id
    return _pass_messages(network.weights, *encoded, inputs.segment_size, *parents, *groups)


def pack_network(weights: dict[str, Array]) -> Network:
    """`weights` are as training produces them. A segment's logit and its next message are computed as one layer."""
    layers = [["about"], ["container"], ["above"], ["piece"]]
    for i in range(ROUND_COUNT):
        layers.append([f"opinion{i - 1}" if i else "opinion", f"message{i}"])
        layers += [[f"{name}{i}"] for name in ("up", "claim", "above", "kind", "down")]
    layers.append([f"opinion{ROUND_COUNT - 1}"])
    return Network(
        pack_layers(np.hstack([np.vstack([weights[f"{n}_bias"], weights[n]]) for n in names]) for names in layers),
        tuple(weights[name].astype(np.float32) for name in VOCABULARY_NAMES),
    )


@cache
def _load_model() -> tuple[Network, np.ndarray]:
    stored = dict(np.load(WEIGHTS_PATH))
    vocabulary = np.zeros((len(VOCABULARY_NAMES), BUCKET_COUNT), np.uint8)
    for index, name in enumerate(VOCABULARY_NAMES):
        buckets, rows = stored[f"{name}_vocabulary"]
        vocabulary[index, buckets] = rows
    return pack_network(stored), vocabulary


@jit_kernel
def _embed_terms(terms: Ints2D, table: Floats2D, row_count: int) -> Array:
    """Return, for each owner, the tanh of the sum of its terms' embeddings."""
    sums = np.zeros((row_count, EMBEDDING_WIDTH), np.float32)
    for i in range(len(terms)):
        for k in range(EMBEDDING_WIDTH):
            sums[terms[i, 0], k] += table[terms[i, 1], k]
    for i in range(row_count):
        for k in range(EMBEDDING_WIDTH):
            if sums[i, k]:
                sums[i, k] = 2 * _compute_sigmoid(np.float32(2) * sums[i, k]) - 1
    return sums


@jit_kernel
def _encode_page(
    weights: Floats2D,
    segment_features: Floats2D,
    container_features: Floats2D,
    page_features: Floats2D,
    words: Floats2D,
    hints: Floats2D,
    page_type: Floats2D,
    parents: Ints,
    container_parents: Ints,
) -> tuple[int, Array, Array, Array]:
    """Return the next row of `weights`, and the initial states of the segments, the containers and the page."""
    n, m = len(parents), len(container_parents)
    segment_state = np.zeros((n, SEGMENT_WIDTH), np.float32)
    container_state, page_state = np.zeros((m, CONTAINER_WIDTH), np.float32), np.zeros((1, PAGE_WIDTH), np.float32)
    outputs, ancestors = np.zeros((n + m, WIDTH), np.float32), np.zeros((m, EMBEDDING_WIDTH), np.float32)
    segment_outputs, container_outputs, page_outputs = outputs[:n], outputs[:m], outputs[:1]
    links = np.zeros((4, n + m), np.int64)
    _fill_links(links, n)
    same, first = links[0], links[1]

    row = start_layer(page_outputs, weights, as_runtime_int(0))
    row = add_input(page_outputs, page_features, same, weights, row)
    row = add_input(page_outputs, page_type, same, weights, row)
    add_activation(outputs, page_state)

    row = start_layer(container_outputs, weights, row)
    row = add_input(container_outputs, container_features, same, weights, row)
    row = add_input(container_outputs, hints[n:], same, weights, row)
    row = add_input(container_outputs, page_state, first, weights, row)
    add_activation(outputs, container_state)
    row = _apply_linear(container_outputs, container_state, same, weights, row)
    _average_ancestors(container_outputs, container_parents, ancestors)

    row = _apply_linear(segment_outputs, segment_features, same, weights, row)
    row = add_input(segment_outputs, words, same, weights, row)
    row = add_input(segment_outputs, hints, same, weights, row)
    row = add_input(segment_outputs, ancestors, parents, weights, row)
    add_activation(outputs, segment_state)
    return row, segment_state, container_state, page_state


@jit_kernel
def _pass_messages(
    weights: Floats2D,
    row: int,
    segment_state: Floats2D,
    container_state: Floats2D,
    page_state: Floats2D,
    sizes: Doubles,
    parents: Ints,
    container_parents: Ints,
    headings: Ints,
    path_ids: Ints,
    container_starts: Ints,
    container_path_ids: Ints,
) -> Array:
    """Update the states in each round, and return the probability of each segment. The last container is the root."""
    n, m = len(parents), len(container_parents)
    outputs, links = np.zeros((n + m, WIDTH), np.float32), np.zeros((4, n + m), np.int64)
    segment_outputs, container_outputs, page_outputs = outputs[:n], outputs[:m], outputs[:1]
    _fill_links(links, n)
    same, first, previous, following = links[0], links[1], links[2], links[3]
    messages, weighted = np.zeros((n, MESSAGE_WIDTH), np.float32), np.zeros((n, _SUM_WIDTH), np.float32)
    container_sums, means = np.zeros((m, _SUM_WIDTH), np.float32), np.zeros((m, MESSAGE_WIDTH), np.float32)
    # These have a row for each group of peers, each path and each window in turn.
    pooled, pooled_means = np.zeros((n + m, _SUM_WIDTH), np.float32), np.zeros((n + m, MESSAGE_WIDTH), np.float32)
    container_fractions, fractions = np.zeros((m, 2), np.float32), np.zeros((n, 6), np.float32)
    ancestors, claims = np.zeros((m, EMBEDDING_WIDTH), np.float32), np.zeros((m, 1), np.float32)
    for _ in range(ROUND_COUNT):
        row = _apply_linear(segment_outputs, segment_state, same, weights, row)
        _write_messages(outputs, sizes, messages, weighted)
        _sum_groups(weighted, parents, container_sums)
        for i in range(m - 1):
            _add_sums(container_sums, i, container_sums, container_parents[i])
        _compute_means(container_sums, means)
        main_size = container_sums[m - 1, _MAIN_SIZE] + 0.1
        _sum_groups(container_sums, container_path_ids, pooled)
        _compute_means(pooled, pooled_means)
        for i in range(m):
            container_fractions[i, 0] = container_sums[i, _MAIN_SIZE] / main_size
            container_fractions[i, 1] = pooled[container_path_ids[i], _MAIN_SIZE] / main_size
        row = _apply_linear(container_outputs, container_state, same, weights, row)
        row = add_input(container_outputs, means, same, weights, row)
        row = add_input(container_outputs, pooled_means, container_path_ids, weights, row)
        row = add_input(container_outputs, container_fractions, same, weights, row)
        row = add_input(container_outputs, means[m - 1 :], first, weights, row)
        row = add_input(container_outputs, messages, container_starts, weights, row)
        add_activation(outputs, container_state)

        row = _apply_linear(container_outputs, container_state, same, weights, row)
        _sum_ancestor_claims(container_outputs, container_parents, claims)
        row = _apply_linear(container_outputs, container_state, same, weights, row)
        _average_ancestors(container_outputs, container_parents, ancestors)
        page_type = np.zeros((1, EMBEDDING_WIDTH), np.float32)
        row = _apply_linear(page_outputs, container_state[m - 1 :], same, weights, row)
        row = add_input(page_outputs, page_state, same, weights, row)
        add_activation(outputs, page_type)

        row = _apply_linear(segment_outputs, segment_state, same, weights, row)
        for neighbors in (previous, following, headings):
            row = add_input(segment_outputs, messages, neighbors, weights, row)
        _sum_groups(weighted, path_ids, pooled)
        _compute_means(pooled, pooled_means)
        _write_fractions(weighted, pooled, path_ids, main_size, fractions)
        row = add_input(segment_outputs, pooled_means, path_ids, weights, row)
        _sum_windows(weighted, pooled)
        _compute_means(pooled[:n], pooled_means)
        row = add_input(segment_outputs, pooled_means, same, weights, row)
        row = add_input(segment_outputs, fractions, same, weights, row)
        for values in (container_state, ancestors, claims):
            row = add_input(segment_outputs, values, parents, weights, row)
        row = add_input(segment_outputs, page_type, first, weights, row)
        add_activation(outputs, segment_state)
    _apply_linear(segment_outputs, segment_state, same, weights, row)
    probabilities = np.zeros(n, np.float64)
    for i in range(n):
        probabilities[i] = _compute_sigmoid(_clip_logit(outputs[i, 0]))
    return probabilities


@jit_subroutine
def _fill_links(links: Array, segment_count: int) -> None:
    """Write the rows of `links`: each index itself, 0, and the indices of the previous and the next segment."""
    for i in range(links.shape[1]):
        links[0, i], links[2, i], links[3, i] = i, max(i - 1, 0), min(i + 1, segment_count - 1)


@jit_subroutine
def _apply_linear(outputs: Array, values: Array, indices: Array, weights: Array, row: int) -> int:
    return add_input(outputs, values, indices, weights, start_layer(outputs, weights, row))


@jit_subroutine
def _compute_sigmoid(logit: float) -> float:
    return float(np.float32(1) / (np.float32(1) + math.exp(-logit)))


@jit_subroutine
def _clip_logit(logit: Any) -> Any:
    return min(max(logit, np.float32(-MAX_LOGIT)), np.float32(MAX_LOGIT))


@jit_subroutine
def _write_messages(outputs: Array, sizes: Doubles, messages: Array, weighted: Array) -> None:
    for i in range(len(messages)):
        outputs[i, 0] = _compute_sigmoid(outputs[i, 0])
        weight = np.float32(math.sqrt(sizes[i] / 100))
        for k in range(MESSAGE_WIDTH):
            messages[i, k], weighted[i, k] = outputs[i, k], outputs[i, k] * weight
        weighted[i, _MAIN_SIZE], weighted[i, _POOLING_WEIGHT] = outputs[i, 0] * sizes[i] / 100, weight


@jit_subroutine
def _add_sums(source: Array, source_row: int, target: Array, target_row: int) -> None:
    for k in range(_SUM_WIDTH):
        target[target_row, k] += source[source_row, k]


@jit_subroutine
def _sum_groups(values: Array, groups: Array, sums: Array) -> None:
    for i in range(len(sums)):
        for k in range(_SUM_WIDTH):
            sums[i, k] = 0
    for i in range(len(values)):
        _add_sums(values, i, sums, groups[i])


@jit_subroutine
def _sum_windows(values: Array, sums: Array) -> None:
    for i in range(len(values)):
        for k in range(_SUM_WIDTH):
            sums[i, k] = 0
        for neighbor in range(max(i - POOLING_RADIUS, 0), min(i + POOLING_RADIUS + 1, len(values))):
            _add_sums(values, neighbor, sums, i)


@jit_subroutine
def _compute_means(sums: Array, means: Array) -> None:
    for i in range(len(sums)):
        if sums[i, _POOLING_WEIGHT]:
            scale = np.float32(1) / sums[i, _POOLING_WEIGHT]
            for k in range(MESSAGE_WIDTH):
                means[i, k] = sums[i, k] * scale


@jit_subroutine
def _write_fractions(weighted: Array, path_sums: Array, path_ids: Array, main_size: float, fractions: Array) -> None:
    """Write the fractions of the main text before each segment, after it and on its path, and their fourth roots."""
    before = after = 0.0
    for i in range(len(fractions)):
        opposite = len(fractions) - 1 - i
        fractions[i, 0], fractions[opposite, 1] = before / main_size, after / main_size
        fractions[i, 2] = path_sums[path_ids[i], _MAIN_SIZE] / main_size
        before, after = before + weighted[i, _MAIN_SIZE], after + weighted[opposite, _MAIN_SIZE]
    for i in range(len(fractions)):
        for k in range(3):
            fractions[i, 3 + k] = math.sqrt(math.sqrt(fractions[i, k] + np.float32(0.001)))


@jit_subroutine
def _sum_ancestor_claims(outputs: Array, parents: Array, claims: Array) -> None:
    """Write the probability, by a softmax of `outputs[:, 0]`, that a container or its ancestor is the main one."""
    total = 0.0
    for i in range(len(outputs)):
        claims[i, 0] = math.exp(_clip_logit(outputs[i, 0]))
        total += claims[i, 0]
    for i in range(len(outputs) - 1, -1, -1):
        claims[i, 0] = claims[i, 0] / total + (claims[parents[i], 0] if parents[i] != i else 0)


@jit_subroutine
def _average_ancestors(outputs: Array, parents: Array, ancestors: Array) -> None:
    """Write the scaled sum of `outputs` over each container and its ancestors. One more column counts them."""
    for i in range(len(outputs) - 1, -1, -1):
        outputs[i, EMBEDDING_WIDTH] = 1
        if parents[i] != i:
            _add_sums(outputs, parents[i], outputs, i)
        scale = MAX_SUMMED_DEPTH / 4 / max(outputs[i, EMBEDDING_WIDTH], MAX_SUMMED_DEPTH)
        for k in range(EMBEDDING_WIDTH):
            ancestors[i, k] = outputs[i, k] * scale
