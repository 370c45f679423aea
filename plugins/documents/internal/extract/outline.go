package extract

import (
	"bytes"
	"strings"
)

// An outline collects text as lines: one for each paragraph or row of a table.
type outline struct {
	text []byte
	// prefix starts the next line, if that has any text.
	prefix string
	// cells counts those begun in the current row.
	cells int
	// pictures says that the file has some.
	pictures bool
}

func (o *outline) atLineStart() bool { return len(o.text) == 0 || o.text[len(o.text)-1] == '\n' }

func (o *outline) write(s string) {
	if o.atLineStart() {
		if s = strings.TrimLeft(s, " "); s == "" {
			return
		}
		o.text = append(o.text, o.prefix...)
	} else if o.text[len(o.text)-1] == ' ' {
		s = strings.TrimLeft(s, " ")
	}
	o.text, o.prefix = append(o.text, s...), ""
}

func (o *outline) heading(level int) { o.prefix = strings.Repeat("#", min(level, 6)) + " " }

// endLine ends a paragraph. Those in a cell stay on their row's line.
func (o *outline) endLine() {
	if o.cells > 0 {
		o.write(" ")
	} else if !o.atLineStart() {
		o.text = append(bytes.TrimRight(o.text, " "), '\n')
	}
}

func (o *outline) startCell() {
	if o.cells == 0 {
		o.endLine()
	}
	o.prefix = ""
	o.cells++
	o.write(" | ")
}

func (o *outline) endRow() {
	if o.cells > 0 {
		o.write(" |")
	}
	o.cells = 0
	o.endLine()
}

func (o *outline) part() Part {
	text := bytes.TrimSpace(o.text)
	return Part{Text: string(text), Scan: o.pictures && len(text) < caption}
}
