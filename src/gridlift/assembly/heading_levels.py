"""Assigns heading levels from declared levels, numbering and style."""

from collections import Counter, defaultdict

from msgspec import Struct
from msgspec.structs import replace

from gridlift.assembly.block_edits import measure_gap
from gridlift.assembly.body_style import FONT_SIZE_TOLERANCE
from gridlift.assembly.heading_candidates import Candidate, HeadingStyle
from gridlift.assembly.numbering import DIVISION_SCHEMES, LIST_SCHEMES, Numbering
from gridlift.assembly.section_names import ABSTRACT, MAIN_SECTION, REFERENCES
from gridlift.datamodel.document import MAX_HEADING_LENGTH, Block

MAX_OPEN_HEADINGS = 12
"""The nesting depth at which a further heading replaces the innermost."""
MIN_CENTERING_MARGIN = 3.0
"""In font sizes: more than an indent, and more than the ragged edge of a paragraph."""


class _Heading(Struct, gc=False):
    style: HeadingStyle
    numbering: Numbering | None
    declared_level: int | None
    is_main: bool
    """Whether it has the style of the main sections, such as `Methods`."""
    is_leaf: bool
    """Whether it is an abstract or a reference list, which encloses no main section."""
    is_centered: bool | None


def compute_levels(candidates: list[Candidate], blocks: list[Block]) -> list[int]:
    """Return the depth, from 1, of each of `candidates` among the headings that enclose it."""
    _restore_run_in_styles(candidates)
    style_levels = _infer_style_levels(candidates)
    main_styles = Counter([candidate.style for candidate in candidates if candidate.name_class == MAIN_SECTION])
    main_style = max(
        (style for style, count in main_styles.items() if count > 1), key=_measure_prominence, default=None
    )
    first_positions: dict[HeadingStyle, int] = {}
    stack: list[_Heading] = []
    levels = []
    for position, candidate in enumerate(candidates):
        style = candidate.style
        declared_level = candidate.declared_level or style_levels.get(_get_rank_key(candidate))
        is_leaf = candidate.name_class in (ABSTRACT, REFERENCES)
        heading = _Heading(
            style,
            candidate.numbering,
            declared_level,
            style == main_style,
            is_leaf,
            _detect_centering(candidate, blocks),
        )
        if heading.is_main and stack and stack[0].is_leaf:
            stack.clear()
        if not is_leaf:
            first_positions.setdefault(style, position)
        del stack[min(_find_depth(stack, heading, first_positions), MAX_OPEN_HEADINGS - 1) :]
        stack.append(heading)
        # `2.1.1` keeps its level if `2.1` is missing, as it is after a skipped page.
        levels.append(max(len(stack), len(candidate.numbering.ordinals) if candidate.numbering else 0))
    return levels


def _restore_run_in_styles(candidates: list[Candidate]) -> None:
    """Give a run-in heading that fills its line, and so is a block of its own, the style of the others."""
    styles = {candidate.style for candidate in candidates}
    for candidate in candidates:
        if candidate.text[-1] == "." and (style := replace(candidate.style, is_run_in=True)) in styles:
            candidate.style = style


def _detect_centering(candidate: Candidate, blocks: list[Block]) -> bool | None:
    """Return whether `candidate` is centered or left-aligned above the next paragraph, or None if that is unclear."""
    block, margin = blocks[candidate.index], MIN_CENTERING_MARGIN * candidate.style.size
    if candidate.style.is_run_in or not block.bbox:
        return None
    for other in blocks[candidate.index + 1 : candidate.index + 4]:
        if other.bbox and len(other.text) > MAX_HEADING_LENGTH and not other.table and measure_gap(block, other):
            left, right = block.bbox[0] - other.bbox[0], other.bbox[2] - block.bbox[2]
            if left > margin and abs(left - right) < margin:
                return True
            return False if abs(left) < margin / 2 and right > 2 * margin else None
    return None


def _get_rank_key(candidate: Candidate) -> tuple[HeadingStyle, int]:
    return candidate.style, candidate.numbering.rank if candidate.numbering else 0


def _infer_style_levels(candidates: list[Candidate]) -> dict[tuple[HeadingStyle, int], int]:
    """Return the declared level of each style that has only one."""
    levels = defaultdict(set)
    for candidate in candidates:
        if candidate.declared_level:
            levels[_get_rank_key(candidate)].add(candidate.declared_level)
    return {key: min(style_levels) for key, style_levels in levels.items() if len(style_levels) == 1}


def _find_depth(stack: list[_Heading], heading: _Heading, first_positions: dict[HeadingStyle, int]) -> int:
    """Return how many of the open headings in `stack` enclose `heading`."""
    depths = range(len(stack) - 1, -1, -1)
    if numbering := heading.numbering:
        *parents, ordinal = numbering.ordinals
        for depth in depths:
            other = stack[depth].numbering
            if other and other.scheme == numbering.scheme:
                if other.ordinals == (*parents, ordinal - 1) and _has_same_size(stack[depth], heading):
                    return depth
                if parents and other.ordinals == tuple(parents):
                    return depth + 1
    min_depth = 0
    if not numbering:
        # Only the next `Item` or `Part` ends an item of a filing, whose statements have large titles.
        min_depth = next((d + 1 for d in depths if (other := stack[d].numbering) and other.scheme == "item"), 0)
        depths = depths[: len(stack) - min_depth]
    for depth in depths:
        if _is_sibling(stack[depth], heading):
            return depth
    return next((depth + 1 for depth in depths if _is_parent(stack[depth], heading, first_positions)), min_depth)


def _has_same_size(first: _Heading, second: _Heading) -> bool:
    return abs(first.style.size - second.style.size) < FONT_SIZE_TOLERANCE


def _is_sibling(first: _Heading, second: _Heading) -> bool:
    if first.numbering and second.numbering:
        return first.numbering.rank == second.numbering.rank and _has_same_size(first, second)
    if first.declared_level and second.declared_level:
        return first.declared_level == second.declared_level
    # An unnumbered heading in the style of numbered ones, such as `References`, is beside the outermost of them.
    numbering = first.numbering or second.numbering
    if numbering and (len(numbering.ordinals) > 1 or numbering.scheme in (*LIST_SCHEMES, "item", "note")):
        return False
    if _has_other_alignment(first, second):
        return False
    return _has_same_size(first, second) and _get_appearance(first.style) == _get_appearance(second.style)


def _has_other_alignment(first: _Heading, second: _Heading) -> bool:
    is_ranked = first.numbering or second.numbering or first.is_leaf or second.is_leaf
    return not is_ranked and {first.is_centered, second.is_centered} == {True, False}


def _get_appearance(style: HeadingStyle) -> tuple[object, ...]:
    """Return what distinguishes `style` at one size."""
    family = style.face.replace(",", "-").partition("-")[0] if style.is_bold or style.is_italic else style.face
    return family, style.is_bold, style.is_italic and not style.is_upper, style.is_upper, style.is_run_in


def _is_parent(outer: _Heading, heading: _Heading, first_positions: dict[HeadingStyle, int]) -> bool:
    size_difference = outer.style.size - heading.style.size
    if outer.numbering and heading.numbering and size_difference > -FONT_SIZE_TOLERANCE:
        return outer.numbering.rank < heading.numbering.rank or size_difference > 2 * FONT_SIZE_TOLERANCE
    if outer.declared_level and heading.declared_level:
        return outer.declared_level < heading.declared_level
    if heading.numbering and (heading.numbering.scheme in DIVISION_SCHEMES or outer.is_leaf):
        return False
    if outer.numbering and outer.numbering.scheme in (*DIVISION_SCHEMES, "note"):
        return size_difference > -FONT_SIZE_TOLERANCE
    if heading.is_leaf:
        return False
    if outer.style == heading.style and _has_other_alignment(outer, heading):
        return bool(outer.is_centered)
    if outer.is_main != heading.is_main:
        return outer.is_main
    outer_prominence, prominence = _measure_prominence(outer.style), _measure_prominence(heading.style)
    if abs(outer_prominence - prominence) > FONT_SIZE_TOLERANCE:
        return outer_prominence > prominence
    return first_positions.get(outer.style, 0) <= first_positions.get(heading.style, 0)


def _measure_prominence(style: HeadingStyle) -> float:
    """Return the size in points of a plain heading that looks as important as `style`."""
    return style.size + 1.5 * style.is_upper + 1.2 * style.is_bold - 0.7 * style.is_italic - 3 * style.is_run_in
