"""Tables in GitHub Flavored Markdown."""

from gridlift.datamodel.table import Table
from gridlift.export.formatting import NUMERIC_TYPES, format_label, format_unit_line
from gridlift.export.markdown_escaping import escape_line_starts, escape_markdown, may_contain_markup
from gridlift.export.table_set import TableSet


def render_tables(table_set: TableSet) -> bytes:
    """Return the tables, each with its title, unit and notes."""
    sections = []
    for file, table in table_set.tables:
        sections.append(f"## {escape_markdown(format_label(table, file))}")
        sections += [render_paragraph(format_unit_line(table))] if table.unit else []
        sections.append(render_markdown_table(table))
        sections += map(render_paragraph, table.notes)
    return "".join(section + "\n\n" for section in sections).removesuffix("\n").encode()


def render_markdown_table(table: Table) -> str:
    return join_markdown_table(*split_markdown_table(table))


def join_markdown_table(header: str, rows: list[list[str]]) -> str:
    return "\n".join([header, *map(render_row, rows)])


def split_markdown_table(table: Table) -> tuple[str, list[list[str]]]:
    """Return the Markdown of the header of `table`, and the cell texts of each body row.

    Markdown has one header row and no spans. Header levels are joined, and a spanning cell fills only its first grid
    cell. A title that spans the whole header is written once, above the table.
    """
    empty_row = [""] * table.n_cols
    rows = [empty_row.copy() for _ in range(table.n_rows)]
    # Use the printed text: `Column.path` omits footnote marks and unit lines.
    header_texts: list[list[str]] = [[] for _ in empty_row]
    titles = []
    for cell in table.cells:
        rows[cell.row][cell.col] = cell.text
        if cell.row >= table.header_rows or not cell.text:
            continue
        if cell.col_span == len(empty_row) > 1:
            titles.append(cell.text)
        else:
            for column_texts in header_texts[cell.col : cell.col + cell.col_span]:
                column_texts.append(cell.text)
    if titles and not any(header_texts):
        header_texts[0], titles = titles, []
    header = [" / ".join(column_texts) for column_texts in header_texts]
    delimiter_row = ["---:" if column.type in NUMERIC_TYPES else "---" for column in table.columns] or ["---"] * len(
        empty_row
    )
    header_lines = f"{render_row(header)}\n{render_row(delimiter_row)}"
    return "\n\n".join([*map(render_paragraph, titles), header_lines]), rows[table.header_rows :]


def render_row(texts: list[str]) -> str:
    # Most rows have neither markup nor a line break, which one test of the whole row shows.
    if may_contain_markup(row_text := "".join(texts)) or not row_text.isprintable():
        texts = ["<br>".join(escape_markdown(text).splitlines()) for text in texts]
    return f"| {' | '.join(texts)} |"


def render_paragraph(text: str) -> str:
    return escape_line_starts("\n".join(filter(None, map(str.strip, escape_markdown(text).splitlines()))))
