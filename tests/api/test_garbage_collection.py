import gc

import pytest

import gridlift


@pytest.mark.parametrize("threshold", [0, 700, 500_000])
def test_extract_restores_the_callers_threshold(threshold):
    original_thresholds = gc.get_threshold()
    gc.set_threshold(threshold, 11, 12)
    try:
        gridlift.extract(b"<html><p>One paragraph.</p></html>", workers=1)
        with pytest.raises(gridlift.SourceError):
            gridlift.extract(b"", workers=1)
        assert gc.get_threshold()[:2] == (threshold, 11)
    finally:
        gc.set_threshold(*original_thresholds)
