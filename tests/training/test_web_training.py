from random import Random

import numpy as np
import pytest

from gridlift.backends.html import main_text_model
from training.web.pages import label_page, prune_page
from training.web.synthetic import generate_page
from training.web.vocabulary import build_vocabulary


def test_teaser_that_quotes_article_is_labeled_boilerplate():
    first_sentence, second_sentence = "The ridge was mapped in May.", "Drilling starts in the autumn."
    page = label_page(
        f"<p>{first_sentence}<p>Menu<p>{first_sentence}<p>{second_sentence}<p>Ends".encode(),
        f"{first_sentence}\n{second_sentence}\nEnds",
        "",
    )
    assert page.labels.tolist() == [0, 0, 1, 1, 1]


def test_batched_training_output_matches_per_page_inference():
    torch = pytest.importorskip("torch")
    from training.web import main_text, network

    pages = [
        label_page(page.encode(), main_markup, "") for page, main_markup, _ in map(generate_page, map(Random, range(4)))
    ]
    pages += [prune_page(page, Random(seed)) for seed, page in enumerate(pages)]
    # More nested containers than MAX_SUMMED_DEPTH, and a single segment.
    pages += [label_page(data, "", "") for data in (b"<div><h2>Hole</h2><p>It was mapped in May." * 20, b"<p>Ends")]
    vocabulary, rng = build_vocabulary(), np.random.default_rng(0)
    inputs = [main_text.apply_term_dropout(main_text.compute_inputs(page, vocabulary, ""), 0, rng) for page in pages]
    weights = {name: torch.tensor(values).float() for name, values in np.load(main_text_model.WEIGHTS_PATH).items()}
    batched = network.run_network(weights, network.collate_batch(inputs), 0)[-1].logits[:, 0].sigmoid()
    expected = [main_text_model.predict_main_text(page.segmented, page.declared, page.headline_index) for page in pages]
    assert batched.numpy() == pytest.approx(np.concatenate(expected), abs=0.001)
