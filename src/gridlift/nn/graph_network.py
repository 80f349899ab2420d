"""The small graph network architecture shared by the page model and the table model.

Each node has features, four neighbors (left, right, up, down) and two groups. A layer updates a node from its state,
the states of its neighbors and the mean states of its groups. The layers form stages, each with its own readout,
so that only an input whose first result is uncertain pays for the later ones.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gridlift.datamodel.array_types import Array, Floats, Floats2D, Ints2D, Ints3D, Shorts2D
from gridlift.jit import as_runtime_int, jit_kernel
from gridlift.nn.matmul import TILE_COLS, TILE_ROWS, WIDTH, add_product, pack_matrices, quantize_rows

LEFT, RIGHT, UP, DOWN = range(4)
LAYER_INPUT_COUNT = 7
"""The number of vectors that a layer reads for each node."""


class Graph(NamedTuple):
    features: Array
    links: Array
    """(sets, nodes, 4) neighbor indices, or -1. Successive layers cycle through the sets."""
    groups: Array
    """(2, nodes) group indices, each less than the node count."""


class Network:
    """The weights of one network, packed for the kernels.

    In `weights`, `mix` is (layers, INPUTS * WIDTH, WIDTH), `update` has one matrix per layer, and `read` has one per
    stage. `stage_stops` holds the number of layers before each readout.
    """

    def __init__(self, weights: dict[str, Array]) -> None:
        self._feature_count = len(weights["embed"])
        self._embedding = *pack_matrices(weights["embed"][None]), weights["embed_bias"]
        mix = pack_matrices(weights["mix"].reshape(-1, WIDTH, WIDTH))
        self._layers = *mix, weights["mix_bias"], *pack_matrices(weights["update"])
        layer_ranges = pairwise([0, *weights["stage_stops"].astype(int).tolist()])
        self._stages = [
            (*layer_range, *pack_matrices(readout[None]), bias)
            for layer_range, readout, bias in zip(layer_ranges, weights["read"], weights["read_bias"], strict=True)
        ]

    def iter_stage_logits(self, graph: Graph) -> Iterator[Array]:
        """Run the network on `graph` one stage at a time, and yield the logits of each node after each stage."""
        assert graph.features.shape[1] == self._feature_count, f"expected {self._feature_count} features; retrain"
        state = _embed_features(graph.features, *self._embedding)
        for stage in self._stages:
            yield _run_stage(state, graph.links, graph.groups, *self._layers, *stage)


def load_weights(name: str) -> dict[str, Array]:
    with np.load(Path(__file__).with_name(f"{name}.npz")) as archive:
        return {key: array.astype(np.float32) for key, array in archive.items()}


@cache
def load_network(name: str) -> Network:
    return Network(load_weights(name))


@jit_kernel
def _embed_features(features: Floats2D, embed: Shorts2D, scale: float, bias: Floats) -> Array:
    """Return the initial state of each node, and `TILE_ROWS` more rows that pad the last tile and are never read."""
    node_count = len(features)
    row_count = node_count + TILE_ROWS
    state, identity = np.empty((row_count, WIDTH), np.float32), np.empty(row_count, np.int64)
    # The padding column of `inputs` is multiplied by zero weights.
    inputs = np.empty((row_count, embed.shape[1] // WIDTH), np.int16)
    for row in range(row_count):
        identity[row] = row
        for i in range(WIDTH):
            state[row, i] = bias[i]
    scale *= quantize_rows(features, node_count, inputs)
    add_product(inputs, identity, embed[0], scale, state, identity, node_count)
    return state


@jit_kernel
def _run_stage(
    state: Floats2D,
    links: Ints3D,
    groups: Ints2D,
    mix: Shorts2D,
    mix_scale: float,
    mix_bias: Floats2D,
    update: Shorts2D,
    update_scale: float,
    start_layer: int,
    stop_layer: int,
    readout: Shorts2D,
    readout_scale: float,
    readout_bias: Floats,
) -> Array:
    """Update `state` with the layers from `start_layer` up to `stop_layer`, and return the logits."""
    row_count, node_count = len(state), len(state) - TILE_ROWS
    hidden, quantized = np.empty((row_count, WIDTH), np.float32), np.empty((2 * row_count, WIDTH), np.int16)
    group_means, group_terms = (
        np.empty((2 * row_count, WIDTH), np.float32),
        np.empty((2 * row_count, WIDTH), np.float32),
    )
    identity, source_rows, target_rows = (
        np.zeros(2 * row_count, np.int64),
        np.zeros(row_count, np.int64),
        np.zeros(row_count, np.int64),
    )
    for row in range(2 * row_count):
        identity[row] = row
    # Indices of the second grouping are offset to follow those of the first.
    group_offset, group_sizes = as_runtime_int(0), np.zeros(2 * row_count, np.int64)
    for node in range(node_count):
        group_offset = max(group_offset, groups[0, node] // TILE_ROWS * TILE_ROWS + TILE_ROWS)
    group_count = group_offset
    for node in range(node_count):
        group_count = max(group_count, group_offset + groups[1, node] + 1)
        group_sizes[groups[0, node]] += 1
        group_sizes[group_offset + groups[1, node]] += 1

    for layer in range(start_layer, stop_layer):
        matrices = mix[layer * LAYER_INPUT_COUNT :]
        for group in range(group_count):
            for i in range(WIDTH):
                group_means[group, i] = group_terms[group, i] = 0
        for node in range(node_count):
            for group in (groups[0, node], group_offset + groups[1, node]):
                weight = np.float32(1) / np.float32(group_sizes[group])
                for i in range(WIDTH):
                    group_means[group, i] += weight * state[node, i]
        scale, offset_rows = mix_scale * quantize_rows(group_means, group_count, quantized), identity[group_offset:]
        add_product(quantized, identity, matrices[5], scale, group_terms, identity, group_offset)
        add_product(quantized, offset_rows, matrices[6], scale, group_terms, offset_rows, group_count - group_offset)
        for node in range(node_count):
            first_group, second_group = groups[0, node], group_offset + groups[1, node]
            for i in range(WIDTH):
                hidden[node, i] = mix_bias[layer, i] + group_terms[first_group, i] + group_terms[second_group, i]

        scale = mix_scale * quantize_rows(state, node_count, quantized)
        add_product(quantized, identity, matrices[0], scale, hidden, identity, node_count)
        for side in range(4):
            link_count, neighbors = as_runtime_int(0), links[layer % len(links)]
            for node in range(node_count):
                source_rows[link_count], target_rows[link_count] = neighbors[node, side], node
                link_count += neighbors[node, side] >= 0
            for padding_row in range(link_count, link_count + TILE_ROWS):
                source_rows[padding_row] = target_rows[padding_row] = node_count
            add_product(quantized, source_rows, matrices[1 + side], scale, hidden, target_rows, link_count)
        for node in range(node_count):
            for i in range(WIDTH):
                hidden[node, i] = max(hidden[node, i], np.float32(0))
        add_product(
            quantized,
            identity,
            update[layer],
            update_scale * quantize_rows(hidden, node_count, quantized),
            state,
            identity,
            node_count,
        )

    outputs = np.zeros((row_count, -(-len(readout_bias) // TILE_COLS) * TILE_COLS), np.float32)
    scale = readout_scale * quantize_rows(state, node_count, quantized)
    add_product(quantized, identity, readout[0], scale, outputs, identity, node_count)
    logits = np.empty((node_count, len(readout_bias)), np.float32)
    for node in range(node_count):
        for i in range(len(readout_bias)):
            logits[node, i] = outputs[node, i] + readout_bias[i]
    return logits
