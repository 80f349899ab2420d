"""The columns of `SegmentedPage.fields`, which has one row of integers for each segment."""

COUNT = 17
SHARED_COUNT = 7
"""The first columns are also fields of `TextSegment`, in the same order."""
(
    STYLE, LINK_LENGTH, CONTINUES, LIST_ITEM, INLINE_FLAGS, FIRST_PART, END_PART,
    LENGTH, EMPHASIS_LENGTH, ELEMENT_COUNT, IMAGE_COUNT, CONTROL_COUNT, DEPTH, PATH_ID, IS_TABLE, IS_VISIBLE,
    NEEDS_CONVERSION,
) = range(COUNT)  # fmt: skip
"""`ELEMENT_COUNT`, `IMAGE_COUNT` and `CONTROL_COUNT` count from the previous segment. `PATH_ID` identifies the DOM
path: it is equal for segments that the same part of the site's template generated. A segment `NEEDS_CONVERSION` if it
is code, or has raised or lowered text."""
