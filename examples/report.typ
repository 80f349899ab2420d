// The layout of report.pdf. make_report.py supplies the figures.
#let figures = json(bytes(sys.inputs.figures))
#let (navy, mist, grey) = (rgb("1f3550"), rgb("e3ebf5"), rgb("5b6675"))
#let title = "Example Glassworks Annual Report 2024"

#set document(title: title, date: none)
#set text(font: "Noto Sans CJK SC", size: 10pt)
#set par(justify: true, leading: 0.75em)
#set page(
  paper: "a4",
  margin: (x: 2.2cm, y: 2.5cm),
  header: context if here().page() > 1 { text(8pt, grey)[#title #h(1fr) 示例玻璃 2024 年年度报告] },
  footer: context align(center, text(8pt, grey, counter(page).display())),
)
#show heading: set text(navy)
#show heading: set block(above: 1.9em, below: 1em)

#let caption(name, unit) = block(sticky: true, above: 1.5em, below: 0.7em)[
  *#name* \
  #h(1fr) #text(9pt, grey, unit)
]
#let cells(rows) = rows.map(row => if row.at(0).match(regex("^(Total|Operating|合计)")) != none { row.map(strong) } else { row }).flatten()
#let ruled(header-rows, text-columns, ..rest) = table(
  stroke: 0.5pt + rgb("8896a8"),
  inset: (x: 7pt, y: 6.5pt),
  fill: (_, y) => if y < header-rows { mist },
  align: (x, y) => horizon + if y < header-rows { center } else if x < text-columns { left } else { right },
  ..rest,
)

#text(22pt, navy, strong(title))
#v(-1.2em)
#text(13pt, grey)[示例玻璃 2024 年年度报告]

= 1 Results for the year

Example Glassworks does not exist, and neither do its figures. This report was made to show what gridlift reads: a table
with only three rules, a table with merged headers, and one that runs over a page break. One total in Table 1 is
misprinted on purpose, so that a check has something to find.

#caption[Table 1. Revenue and costs][(in thousands of US dollars)]
#table(
  columns: (2.2fr, 1fr, 1fr, 1fr),
  stroke: none,
  inset: (x: 7pt, y: 5.5pt),
  align: (left, right, right, right),
  table.hline(stroke: 1pt + navy),
  table.header[*Item*][*2024*][*2023*][*2022*],
  table.hline(stroke: 0.5pt + navy),
  ..cells(figures.income),
  table.hline(stroke: 1pt + navy),
)

= 2 分地区经营情况

报告期内，华东地区仍是公司最大的市场。海外收入增长最快，主要来自光伏玻璃的出口。

#caption[表2 分地区营业收入][单位：千美元]
#ruled(
  2,
  1,
  columns: (1fr,) * 5,
  table.header(
    table.cell(rowspan: 2)[*地区*], table.cell(colspan: 2)[*2024年*], table.cell(colspan: 2)[*2023年*],
    [*金额*], [*占比*], [*金额*], [*占比*],
  ),
  ..cells(figures.regions),
)
#text(8.5pt, grey)[注：海外包括东南亚和欧洲。]

#pagebreak()

= 3 应收账款

下表按客户列示期末应收账款。表格跨页排印，表头在次页重复；客户编号以零开头，是代码而不是数字。

#caption[表3 按客户列示的应收账款][单位：元　币种：人民币]
#ruled(
  1,
  3,
  columns: (1.3fr, 0.8fr, 1.25fr, 1.2fr, 1.1fr),
  table.header[*客户名称*][*客户编号*][*到期日*][*账面余额*][*坏账准备*],
  ..cells(figures.receivables),
)

= 4 Outlook

The second solar line is due to start in the spring. Energy remains the largest single cost, and the board expects
prices to hold through the coming year.
