"""Train both web models and write their weights into the package.

    python -m training.web.train CORPUS [--measure | --compare]

CORPUS contains one directory per dataset, and table-kinds. See MODEL_CARD.md.
"""

import argparse
from pathlib import Path
from random import Random

import torch

from gridlift.backends.html.backend import parse_page
from gridlift.backends.html.main_text_model import pack_network
from gridlift.evaluate.match_counts import MatchCounts, compute_macro_average
from training.web import main_text
from training.web.pages import FOLD_COUNT, LabeledPage, label_page, read_dataset
from training.web.synthetic import generate_page
from training.web.tables import train_table_classifier
from training.web.vocabulary import build_vocabulary

TEST_DATASETS = ("articles", "magic-html", "wcxb", "zh-news", "zh-gbk")
# The licenses of the two Chinese datasets do not allow training.
TRAINING_DATASETS = ("wcxb-train", "articles", "magic-html", "wcxb")
FEATURE_GROUPS = ("density", "window", "position", "structure", "topic", "repetition", "words", "hints", "kinds")
SYNTHETIC_PAGE_COUNT = 320
ABLATION_EPOCHS = 6


def generate_synthetic_pages() -> list[LabeledPage]:
    rng = Random(0)
    pages = []
    for _ in range(SYNTHETIC_PAGE_COUNT):
        markup, main_markup, page_type = generate_page(rng)
        ground_truth = "\n".join(segment.text for segment in parse_page(main_markup.encode())[1].segments)
        pages.append(label_page(markup.encode(), ground_truth, "synthetic", site="synthetic", page_type=page_type))
    return pages


def print_scores(label: str, results: list[tuple[LabeledPage, MatchCounts]]) -> None:
    counts_by_dataset = {name: [counts for page, counts in results if page.dataset == name] for name in TEST_DATASETS}
    summaries = (
        f"{name} {compute_macro_average(page_counts)['f1']:.3f} ({len(page_counts)})"
        for name, page_counts in counts_by_dataset.items()
    )
    print(
        f"{label}: all {compute_macro_average(counts for _, counts in results)['f1']:.3f}",
        *summaries,
        sep=", ",
        flush=True,
    )


def train_and_evaluate(
    training_pages: list[LabeledPage], test_pages: list[LabeledPage], config: main_text.TrainingConfig
) -> list[tuple[LabeledPage, MatchCounts]]:
    vocabulary = build_vocabulary()
    weights = main_text.train_network(training_pages + generate_synthetic_pages(), vocabulary, config)
    network = pack_network(weights)
    return [(page, main_text.evaluate_page(page, network, vocabulary, config.ablated_group)) for page in test_pages]


def cross_validate(pages: list[LabeledPage]) -> list[tuple[LabeledPage, MatchCounts]]:
    """Score each page with a network that was trained on no page of its site."""
    results = []
    for fold in range(FOLD_COUNT):
        training_pages = [page for page in pages if page.dataset in TRAINING_DATASETS and page.fold != fold]
        test_pages = [page for page in pages if page.dataset in TEST_DATASETS and page.fold == fold]
        results += train_and_evaluate(training_pages, test_pages, main_text.TrainingConfig())
    print_scores("all pages", results)
    print_scores("held out", [pair for pair in results if pair[0].is_held_out])
    return results


def run_ablation(pages: list[LabeledPage]) -> None:
    training_pages = [page for page in pages if page.dataset == "wcxb-train"]
    validation_pages = [page for page in pages if page.dataset in TEST_DATASETS and not page.is_held_out]
    # The second seed measures the run-to-run variance.
    for group, seed in (("", 0), ("", 1), *((group, 0) for group in FEATURE_GROUPS)):
        config = main_text.TrainingConfig(epochs=ABLATION_EPOCHS, ablated_group=group, seed=seed)
        print_scores(f"without {group or 'nothing'}", train_and_evaluate(training_pages, validation_pages, config))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--measure", action="store_true", help="write nothing; cross-validate by site")
    parser.add_argument("--compare", action="store_true", help="write nothing; ablate each feature group")
    args = parser.parse_args()
    torch.set_num_threads(1)
    datasets = (read_dataset(args.corpus / name) for name in ("wcxb-train", *TEST_DATASETS))
    pages = [page for dataset in datasets for page in dataset if page.ground_truth]
    if args.measure:
        cross_validate(pages)
    elif args.compare:
        run_ablation(pages)
    else:
        train_table_classifier(args.corpus)
        training_pages, vocabulary = [page for page in pages if page.dataset in TRAINING_DATASETS], build_vocabulary()
        main_text.save_weights(
            main_text.train_network(
                training_pages + generate_synthetic_pages(), vocabulary, main_text.TrainingConfig()
            ),
            vocabulary,
        )


if __name__ == "__main__":
    main()
