// Lays out the blocks of forensic_core.report.blocks. They arrive as JSON, so their text is never parsed as markup.
#let report = json(bytes(sys.inputs.report))
#let text-width = 172mm
#let heading-color = rgb("1f3a5f")
#let muted-color = luma(80)
#let rule-color = luma(205)

// Adds break opportunities to long words, using boxes so that copied text gains no characters. A word that fits on a
// line stays whole. Thai and CJK are skipped, since typst breaks them itself.
#let long-word = regex("[^\\s\u{0e00}-\u{0e7f}\u{2e80}-\u{d7ff}]{17,}")
#let wrap-text(string) = {
  let offset = 0
  for word in string.matches(long-word) {
    string.slice(offset, word.start)
    let chunks = word.text.clusters().chunks(4).map(array.join).map(text)
    if chunks.len() > 15 { chunks.join(box()) } else { box(chunks.join(box())) }
    offset = word.end
  }
  string.slice(offset)
}
#let monospace = text.with(font: ("DejaVu Sans Mono", ..report.fonts))

#set document(title: report.title)
#set text(font: report.fonts, size: 9.5pt, lang: "en", fallback: false, hyphenate: false, features: (liga: 0))
#set par(leading: 0.6em, spacing: 0.95em)
#set page(paper: "a4", margin: (x: (210mm - text-width) / 2, top: 18mm, bottom: 22mm), footer-descent: 20%, footer: {
  set text(7.5pt, muted-color)
  let page-number = context [page #counter(page).display() of #counter(page).final().first()]
  block(inset: (top: 5pt), stroke: (top: 0.4pt + rule-color), {
    grid(columns: (1fr, auto), gutter: 1em, wrap-text(report.footer), page-number)
  })
})
#show title: set text(18pt, heading-color)
#show title: set block(below: 0.6em)
#show heading: set text(heading-color)
#show heading.where(level: 1): set text(12pt)
#show heading.where(level: 1): set block(above: 1.35em, below: 0.7em)
#show heading.where(level: 2): set text(10pt)
#show heading.where(level: 2): set block(above: 1.5em, below: 0.7em)
#set figure.caption(separator: ". ")
#show figure: set block(above: 1.1em, below: 1.4em)
#show figure.caption: it => block(width: 100%, align(left, text(8pt, muted-color, it)))

#let render-paragraph(it) = {
  let body = {
    if it.lead != "" { strong(wrap-text(it.lead)) + " " }
    wrap-text(it.text)
  }
  if it.style == "bullet" { block(spacing: 0.85em, list(indent: 0.4em, body)) }
  else if it.style == "small" { par(text(8pt, muted-color, body)) }
  else if it.style == "code" {
    block(width: 100%, inset: 6pt, fill: luma(244), breakable: false, par(monospace(8pt, body)))
  } else if it.style == "notice" {
    let stroke = (left: 2.5pt + rgb("d55e00"))
    block(width: 100%, inset: 7pt, fill: rgb("fdf3e1"), stroke: stroke, breakable: false, par(body))
  } else { par(body) }
}

#let render-table(it) = {
  let is-compact = it.density == "compact"
  let is-tall = it.density == "tall"
  set text(if is-compact { 6.5pt } else { 8pt })
  set par(leading: 0.5em)
  let has-header = it.columns.any(column => column.title != "")
  let hash-size = if has-header { 5.9pt } else { 8pt }
  let render-cell(cell) = if type(cell) == str { wrap-text(cell) } else {
    if cell.text != "" { wrap-text(cell.text) + linebreak() }
    monospace(hash-size, cell.hash)
  }
  let rows = it.rows.map(row => row.map(render-cell))
  if not has-header { rows = rows.map(((name, value)) => (text(muted-color, name), value)) }
  let follows-numeric(x) = x > 0 and it.columns.at(x - 1).numeric and not it.columns.at(x).numeric
  // A row is split between pages only if a cell may be taller than a page. A short table is never split.
  let has-long-cell = it.rows.flatten().any(cell => (if type(cell) == str { cell } else { cell.text }).len() > 900)
  set table.cell(breakable: has-long-cell)
  let vertical-alignment = if is-tall { horizon } else { top }
  let body = table(
    columns: it.columns.map(column => column.width * 1fr),
    rows: if is-tall { (auto, 11mm) } else { auto },
    align: it.columns.map(column => (if column.numeric { right } else { left }) + vertical-alignment),
    inset: (x, y) => (
      y: if is-compact { 2pt } else { 3.6pt },
      left: if follows-numeric(x) { 14pt } else { 4pt },
      right: 4pt,
    ),
    stroke: (x, y) => (bottom: 0.4pt + rule-color),
    fill: (x, y) => if has-header and y == 0 { rgb("e9eef5") },
    ..if has-header { (table.header(..it.columns.map(column => strong(wrap-text(column.title)))),) },
    ..rows.flatten(),
  )
  if rows.len() > 14 { block(below: 1.1em, body) }
  else { context block(breakable: measure(body, width: text-width).height > 9cm, below: 1.1em, body) }
}

// Scales an image to fit `max-width` and `max-height`.
#let fit-image(file, alt, max-width, max-height) = context {
  let size = measure(image(file))
  image(file, alt: alt, width: size.width * calc.min(max-width / size.width, max-height / size.height))
}

// Only the page numbers are queried: if the block's height changed between layout passes, typst would lay out every
// long table again.
#let render-contents() = block(breakable: false, above: 1.6em, {
  heading(outlined: false)[Contents]
  set text(8.5pt)
  let headings = report.blocks.filter(it => it.type == "heading" and it.level == 1)
  let entries = headings.enumerate().map(((index, it)) => {
    it.text
    box(width: 1fr, inset: (x: 3pt), text(rule-color, repeat[. ]))
    box(height: 0.714em, context {
      let location = query(heading.where(level: 1, outlined: true)).at(index).location()
      link(location, str(location.page()))
    })
  })
  let columns = entries.chunks(calc.ceil(entries.len() / 2))
  grid(columns: (1fr, 1fr), gutter: 2em, ..columns.map(column => column.join(linebreak())))
})

// Keeps a paragraph with the table, figure, list or command that it introduces, an exhibit's notes and figure with its
// tables, and the declaration with the signatures.
#let keeps-with-next(index) = {
  let it = report.blocks.at(index)
  let next = report.blocks.at(index + 1, default: (type: none))
  if it.type == "chart" { return next.type == "table" }
  if it.type != "paragraph" { return false }
  if next.type != "paragraph" { return next.type in ("table", "chart") }
  let following = next
  while following.type == "paragraph" {
    index += 1
    following = report.blocks.at(index + 1, default: (type: none))
  }
  let is-in-unit = following.type == "chart" or following.at("density", default: "") == "tall"
  is-in-unit or next.style == "code" or (it.style == "body" and next.style == "bullet")
}

#let render-block(it) = {
  if it.type == "heading" and it.level == 0 { title(wrap-text(it.text)) }
  else if it.type == "heading" { heading(level: it.level, wrap-text(it.text)) }
  else if it.type == "contents" { render-contents() }
  else if it.type == "paragraph" { render-paragraph(it) }
  else if it.type == "table" { render-table(it) }
  else if it.type == "chart" { figure(image(it.file, alt: it.caption, width: 100%), caption: wrap-text(it.caption)) }
  else if it.caption == "" { block(below: 1.2em, fit-image(it.file, "The laboratory's logo", 60mm, 13mm)) }
  else { figure(fit-image(it.file, it.caption, text-width, 110mm), caption: wrap-text(it.caption)) }
}

#for (index, it) in report.blocks.enumerate() {
  if keeps-with-next(index) { block(sticky: true, render-block(it)) } else { render-block(it) }
}
