"""Trains the data table classifier and cross-validates it by site."""

import gzip
import json
import random
import zlib
from pathlib import Path

import numpy as np
import torch

from gridlift.backends.html import dom, table_classifier
from gridlift.backends.html.raw_text import parse_page_markup
from gridlift.backends.html.segmenter import segment_page
from training.web.synthetic import generate_table

FOLD_COUNT = 10
HIDDEN_WIDTH = 32
STEP_COUNT = 300
WEIGHT_DECAY = 0.002
SYNTHETIC_TABLE_COUNT = 400
SYNTHETIC_SAMPLE_WEIGHT = 0.25
# The licenses of these repositories do not allow training, so their tables are used only for testing.
TEST_ONLY_SOURCES = ("GeneralNewsExtractor", "amumu-dev")


def compute_outer_table_features(markup: str, weights: dict[str, np.ndarray] | None) -> np.ndarray | None:
    """Return the features of the outermost table. Nested tables are classified with `weights`, as in inference."""
    feature_vectors = []

    def classify_table(table, segments):
        features = table_classifier.compute_table_features(table, segments)
        feature_vectors.append(features and np.array(list(features.values()), np.float32))
        return bool(features and weights and table_classifier.compute_logit(weights, feature_vectors[-1]) > 0)

    segment_page(dom.extract_visible_body(*parse_page_markup(markup.encode())), classify_table)
    return feature_vectors[-1] if feature_vectors else None


def fit_classifier(features: np.ndarray, labels: np.ndarray, sample_weights: np.ndarray) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    mean, std = features.mean(0), np.maximum(features.std(0), 0.4)
    hidden, out = torch.nn.Linear(features.shape[1], HIDDEN_WIDTH), torch.nn.Linear(HIDDEN_WIDTH, 1)
    optimizer = torch.optim.Adam([*hidden.parameters(), *out.parameters()], 0.02, weight_decay=WEIGHT_DECAY)
    x, y, w = (
        torch.tensor(values, dtype=torch.float32) for values in ((features - mean) / std, labels, sample_weights)
    )
    for _ in range(STEP_COUNT):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(out(hidden(x).relu())[:, 0], y, w / w.mean()).backward()
        optimizer.step()
    hidden_weights = hidden.weight.detach().numpy().T / std[:, None]
    return {
        "hidden": hidden_weights,
        "hidden_bias": hidden.bias.detach().numpy() - mean @ hidden_weights,
        "out": out.weight.detach().numpy()[0],
        "out_bias": out.bias.detach().numpy()[0],
    }


def train_on_examples(examples: list[dict]) -> dict[str, np.ndarray]:
    usable = [e for e in examples if e["features"] is not None and not e["page"].startswith(TEST_ONLY_SOURCES)]
    return fit_classifier(*(np.array([e[key] for e in usable]) for key in ("features", "genuine", "sample_weight")))


def train_table_classifier(corpus: Path) -> list[dict]:
    """Write the weights, print the cross-validation metrics and return the misclassified tables."""
    with gzip.open(corpus / "table-kinds" / "tables.jsonl.gz") as lines:
        real = [e | {"sample_weight": 1.0, "site": e["site"] or e["page"]} for e in map(json.loads, lines)]
    rng = random.Random(0)
    generated = [generate_table(rng) for _ in range(SYNTHETIC_TABLE_COUNT)]
    synthetic = [
        {"html": html, "genuine": is_data_table, "page": "", "sample_weight": SYNTHETIC_SAMPLE_WEIGHT}
        for html, is_data_table in generated
    ]
    # One feature is whether a table contains a data table. It is computed with a model trained only on synthetic
    # tables, so that no labels leak between folds.
    for example in synthetic:
        example["features"] = compute_outer_table_features(example["html"], None)
    bootstrap_weights = train_on_examples(synthetic)
    for example in real + synthetic:
        example["features"] = compute_outer_table_features(example["html"], bootstrap_weights)
    misclassified = []
    for fold in range(FOLD_COUNT):
        test_sites = {e["site"] for e in real if zlib.crc32(e["site"].encode()) % FOLD_COUNT == fold}
        weights = train_on_examples([e for e in real if e["site"] not in test_sites] + synthetic)
        for e in real:
            if e["site"] in test_sites and e["genuine"] != (
                e["features"] is not None and table_classifier.compute_logit(weights, e["features"]) > 0
            ):
                misclassified.append(e)
    false_negatives = sum(e["genuine"] for e in misclassified)
    true_positives = sum(e["genuine"] for e in real) - false_negatives
    f1 = 2 * true_positives / (2 * true_positives + len(misclassified))
    print(
        f"table classifier: F1 {f1:.3f} on {len(real)} tables; "
        f"{false_negatives} false negatives, {len(misclassified) - false_negatives} false positives"
    )
    np.savez(table_classifier.WEIGHTS_PATH, **train_on_examples(real + synthetic))
    return misclassified
