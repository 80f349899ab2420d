"""Labels the heading candidates of an article with the headings of its publisher's XML."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gridlift.assembly.document_builder import list_blocks
from gridlift.assembly.headings import Evidence, collect_evidence, compute_inputs
from gridlift.assembly.page_blocks import prepare_blocks
from gridlift.assembly.section_names import ABSTRACT, BACK_MATTER, CAPTION, REFERENCES
from gridlift.datamodel.document import Block
from gridlift.datamodel.table import Table
from gridlift.layout.declared_headings import normalize_heading
from gridlift.pipeline.extraction import Extraction
from training.headings.synthetic import ReportGenerator

UNLABELED = -1


class Example(NamedTuple):
    """The candidates of one document."""

    features: np.ndarray
    style_indices: np.ndarray
    labels: np.ndarray
    """1 for a heading, 0 for other text, or UNLABELED."""


def read_article(truth_path: Path) -> Example | None:
    truth = json.loads(truth_path.read_bytes())
    if not truth.get("headings"):
        return None
    items = Extraction(truth_path.with_suffix(".pdf"), ocr="never", workers=1).iter_items()
    return make_example(items, truth)


def generate_reports(count: int) -> list[Example]:
    examples = []
    for seed in range(count):
        generator = ReportGenerator(seed)
        truth = generator.generate_report()
        examples.append(make_example(generator.blocks, truth))
    return list(filter(None, examples))


def make_example(items: Iterable[Block | Table], truth: dict) -> Example | None:
    blocks = list_blocks(items)
    blocks, body = prepare_blocks(blocks, len({block.page for block in blocks}))
    evidence = collect_evidence(blocks, body, True, None)
    if not evidence.candidates:
        return None
    return Example(*compute_inputs(evidence, body), label_candidates(evidence, truth))


def label_candidates(evidence: Evidence, truth: dict) -> np.ndarray:
    expected_counts = Counter(normalize_heading(heading["text"]) for heading in truth["headings"])
    optional = set(map(normalize_heading, truth["optional_headings"]))
    labels = np.zeros(len(evidence.candidates), np.int64)
    matches = defaultdict(list)
    for i, candidate in enumerate(evidence.candidates):
        key, is_run_in, name_class = normalize_heading(candidate.text), candidate.style.is_run_in, candidate.name_class
        # A structured abstract repeats the section names, as lead-ins.
        is_lead_in = is_run_in and evidence.blocks[candidate.index].page == 1 and len(candidate.text) < 26
        if key in expected_counts and not is_lead_in:
            matches[key].append(i)
        elif name_class in (ABSTRACT, REFERENCES) and not is_run_in:
            labels[i] = 1
        elif key == normalize_heading(truth["title"]) or key == "introduction":
            labels[i] = UNLABELED
        elif (key in optional or name_class == BACK_MATTER) and name_class != CAPTION and not is_lead_in:
            if not (is_run_in and candidate.text.rstrip().endswith(":")):
                labels[i] = 1 if key in optional and not is_run_in else UNLABELED
        elif len(key) > 12 and not is_run_in and any(key in other or other in key for other in expected_counts):
            labels[i] = UNLABELED  # A fragment of a heading, or one with a mismapped symbol.
    for key, indices in matches.items():
        indices.sort(key=lambda i: (not evidence.candidates[i].style.is_run_in, evidence.candidates[i].style.size, i))
        labels[indices[-expected_counts[key] :]] = 1
    return labels
