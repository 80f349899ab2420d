"""Groups the text spans of a page into labeled regions with the page network."""

import math
from typing import NamedTuple, get_args

import numpy as np

from gridlift.datamodel.array_types import Array, Floats, Floats2D, Ints, Ints2D
from gridlift.datamodel.document import BlockKind
from gridlift.jit import jit_kernel, jit_subroutine
from gridlift.layout.features import ENDS_WITH_COLON, PREFIX_FEATURES
from gridlift.layout.graph import build_page_graph
from gridlift.layout.sorting import fill_sort_order
from gridlift.layout.upright_page import UprightPage
from gridlift.nn.graph_network import load_network

KINDS: tuple[BlockKind, ...] = get_args(BlockKind)
TABLE = KINDS.index("table")
_KIND_COUNT = len(KINDS)

CONFIDENT_LINK_LOGIT = 6.0
"""The logit from which one link merges two regions without a vote of all the links between them."""
FINAL_TABLE_LOGIT = 3.0
"""A stage's result is final if no decision about a table has a logit closer to zero than this."""
_SCORE_LEVELS = 254
"""Links whose scores are equal at this resolution are merged from top to bottom."""


class Regions(NamedTuple):
    region_ids: Array
    """The region id of each text span."""
    kind_probabilities: Array
    """For each text span, the probability of each kind."""
    prefix_flags: Array
    """For each text span, whether it starts with a prefix from each of `LINE_PREFIX_GROUPS`."""
    colon_flags: Array
    """For each text span, whether it ends with a colon."""
    neighbors: Array
    """For each text span, its neighbor on each side, or -1."""
    link_scores: Array
    """For each text span and side, flattened, the logit that the neighbor is in its region."""


def find_regions(upright_page: UprightPage) -> Regions:
    graph = build_page_graph(upright_page)
    network_name = "page"
    if not upright_page.page.glyphs["starts_object"][0]:
        # OCR has no content order. The network that was trained without it separates adjacent tables better.
        network_name, graph = "scanned_page", graph._replace(links=graph.links[[0, 1, 2, 0]])
    neighbors = graph.links[0]
    for logits in load_network(network_name).iter_stage_logits(graph):
        probabilities, scores = _decode_logits(logits)
        if not _has_uncertain_table(probabilities, scores, neighbors, FINAL_TABLE_LOGIT):
            break
    region_ids = _cluster_text_spans(neighbors.ravel(), scores)
    prefix_flags, colon_flags = graph.features[:, PREFIX_FEATURES], graph.features[:, ENDS_WITH_COLON]
    return Regions(region_ids, probabilities, prefix_flags, colon_flags, neighbors, scores)


@jit_kernel
def _has_uncertain_table(probabilities: Floats2D, scores: Floats, neighbors: Ints2D, min_logit: float) -> bool:
    """Return whether it is uncertain if a text span is in a table, or if two of them are in the same one."""
    min_probability = 1 / (1 + math.exp(min_logit))
    for i in range(len(probabilities)):
        if min_probability < probabilities[i, TABLE] < 1 - min_probability:
            return True
        for side in range(4 * (probabilities[i, TABLE] > 0.5)):
            if neighbors[i, side] >= 0 and abs(scores[4 * i + side]) < min_logit:
                return True
    return False


@jit_kernel
def _decode_logits(logits: Floats2D) -> tuple[Array, Array]:
    """Return the kind probabilities and the flattened link scores."""
    probabilities, scores = np.empty((len(logits), _KIND_COUNT), np.float32), np.empty(4 * len(logits), np.float32)
    for i in range(len(logits)):
        max_logit, total = logits[i, 0], np.float32(0)
        for kind in range(_KIND_COUNT):
            max_logit = max(max_logit, logits[i, kind])
        for kind in range(_KIND_COUNT):
            probabilities[i, kind] = math.exp(logits[i, kind] - max_logit)
            total += probabilities[i, kind]
        for kind in range(_KIND_COUNT):
            probabilities[i, kind] /= total
        for side in range(4):
            scores[4 * i + side] = logits[i, _KIND_COUNT + side]
    return probabilities, scores


@jit_subroutine
def find_root(parents: Array, node: int) -> int:
    """Return the root of `node` in the union-find forest `parents`."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@jit_kernel
def _cluster_text_spans(neighbors: Ints, scores: Floats) -> Array:
    """Merge text spans along their links by descending score, and return their region ids.

    Link i starts at text span i // 4.
    """
    links, keys, link_count = np.empty(len(scores), np.int64), np.empty(len(scores)), 0
    for link, score in enumerate(scores):
        links[link_count], keys[link_count] = link, int(_SCORE_LEVELS * max(0.0, 1 - score / CONFIDENT_LINK_LOGIT))
        link_count += score > 0 and neighbors[link] >= 0
    count, order = len(scores) // 4, np.empty(link_count, np.int64)
    fill_sort_order(keys, order)
    parents, next_member, sizes = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    for i in range(count):
        parents[i], next_member[i], sizes[i] = i, i, 1
    for index in order:
        link = links[index]
        a, b = find_root(parents, link // 4), find_root(parents, neighbors[link])
        if a == b:
            continue
        vote = 0.0
        if scores[link] < CONFIDENT_LINK_LOGIT:
            for root, other_root in ((a, b), (b, a)):
                member = root
                for _ in range(sizes[root]):
                    for k in range(4 * member, 4 * member + 4):
                        if neighbors[k] >= 0 and find_root(parents, neighbors[k]) == other_root:
                            vote += scores[k]
                    member = next_member[member]
        if vote >= 0:
            parents[b], sizes[a] = a, sizes[a] + sizes[b]
            next_member[a], next_member[b] = next_member[b], next_member[a]
    region_count = 0
    for i in range(count):
        if parents[i] == i:
            next_member[i], region_count = region_count, region_count + 1
    for i in range(count):
        sizes[i] = next_member[find_root(parents, i)]
    return sizes
