"""Builds one story of WordprocessingML: the body, a header or footer, a note or a text box."""

from typing import Any

from gridlift.backends.word.fields import FieldEvaluator, FieldStack
from gridlift.backends.word.intermediate import (
    CellShape,
    IntermediateRow,
    IntermediateTable,
    Item,
    check_nesting_depth,
)
from gridlift.backends.word.numbering import Numbering
from gridlift.backends.word.paragraph import Paragraph
from gridlift.backends.word.styles import DEFAULT_STYLE

DEFAULT_SHAPE = CellShape()
_CONTAINER_TYPES = {b"tbl": IntermediateTable, b"tr": IntermediateRow, b"tc": list}


class Story:
    """The state of the scanner. A container is a list of items, an IntermediateTable or an IntermediateRow."""

    def __init__(self, items: list[Item], evaluator: FieldEvaluator, numbering: Numbering, depth: int) -> None:
        check_nesting_depth(depth)
        self.depth = depth
        """The number of stories around this one."""
        self.is_text_box = False
        self.container: Any = items
        self.outer_containers: list[Any] = []
        self.paragraph, self.paragraph_items = Paragraph(), items
        self.merges_with_next = False
        """The mark of `paragraph` is a tracked deletion."""
        self.open_paragraph_count = 0
        self.group_equation_count: int | None = None
        """The number of equations read so far in the current `oMathPara`. None outside one."""
        self.choice_starts: list[int] = []
        """Where the content of each open `mc:Choice` starts."""
        self.is_choice_readable = False
        """The last `mc:Choice` has text or a picture."""
        self.style = DEFAULT_STYLE
        """That of the current run, when the scanner passes an element on."""
        self.fields = FieldStack(evaluator)
        self._numbering = numbering

    def start_paragraph(self) -> Paragraph:
        items = self.container if type(self.container) is list else self.find_container(list)
        if self.fields.fields:  # An unterminated field must not affect the rest of the document.
            self.fields.clear()
        if self.merges_with_next:
            self.merges_with_next = False
            if items and items[-1] is self.paragraph:
                self.paragraph.style = DEFAULT_STYLE
                return self.paragraph
            self.assign_label()
        self.paragraph = paragraph = Paragraph()
        self.paragraph_items = items
        items.append(paragraph)
        return paragraph

    def assign_label(self) -> None:
        if (style := self.paragraph.style).list_id and self.paragraph.label is None:
            self.paragraph.label = self._numbering.generate_label(style.list_id, style.list_level)

    def start_table(self) -> None:
        check_nesting_depth(len(self.outer_containers) // len(_CONTAINER_TYPES))
        self.find_container(list).append(table := IntermediateTable())
        self.outer_containers.append(self.container)
        self.container = table

    def start_row(self) -> None:
        self.find_container(IntermediateTable).rows.append(row := IntermediateRow())
        self.outer_containers.append(self.container)
        self.container = row

    def start_cell(self, shape: CellShape) -> None:
        row = self.container if type(self.container) is IntermediateRow else self.find_container(IntermediateRow)
        self.outer_containers.append(self.container)
        self.container = []
        row.shapes.append(shape)
        row.contents.append(self.container)

    def end_container(self, name: bytes) -> None:
        """Close the current container, which must be a `tbl`, a `tr` or a `tc`, as `name` says."""
        if type(self.container) is not _CONTAINER_TYPES[name] or not self.outer_containers:
            raise ValueError(f"the end tag {name!r} matches no start tag")
        self.container = self.outer_containers.pop()

    def set_cell_shape(self, shape: CellShape) -> None:
        """Set the shape of the current cell, whose properties did not directly follow its start tag."""
        row = self.outer_containers[-1] if self.outer_containers else None
        if type(row) is IntermediateRow and type(self.container) is list:
            row.shapes[-1] = shape

    def delete_container(self, name: bytes) -> bool:
        """Close and remove the current container if it is the `tr` or `tc` that `name` says. Return whether it was."""
        if type(self.container) is not _CONTAINER_TYPES[name] or not self.outer_containers:
            return False
        self.container = parent = self.outer_containers.pop()
        # A row or cell outside a table is in one that `find_container` created.
        if type(parent) is IntermediateTable:
            parent.rows.pop()
        elif type(parent) is IntermediateRow:
            del parent.shapes[-1], parent.contents[-1]
        return True

    def find_container(self, expected_type: type) -> Any:
        """Return the current container. Some writers omit a level, such as the cell around a paragraph; create it."""
        container = self.container
        while type(container) is not expected_type:
            child: Any
            if type(container) is list:
                container.append(child := IntermediateTable())
            elif type(container) is IntermediateTable:
                container.rows.append(child := IntermediateRow())
            else:
                container.shapes.append(DEFAULT_SHAPE)
                container.contents.append(child := [])
            container = child
        return container

    def finish_story(self) -> None:
        if self.outer_containers or self.open_paragraph_count:
            raise ValueError("the start and end tags of tables or paragraphs do not match")
        self.assign_label()
