package table

import (
	"math"
	"slices"
	"strings"
)

// mayBeFooter reports whether a row starts with a word for a total, or has a single cell.
func mayBeFooter(row []Cell) bool {
	first := firstFilled(row)
	return first >= 0 && len(row) > 1 && (extent(row) == first+1 || isTotal(row[first].Text))
}

func isTotal(label string) bool {
	if len(label) < len("sum") || len(label) > len("total general:") || isDigit(label[0]) {
		return false
	}
	label = strings.TrimRight(label, ": ")
	return slices.ContainsFunc([]string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "total general"},
		func(word string) bool { return strings.EqualFold(label, word) })
}

// isFooter reports whether the rows above bear out that a last row is none of them:
// its words stand under numbers or dates, or it holds a column's sum.
func (t *Table) isFooter(row []Cell) bool {
	first := firstFilled(row)
	label := row[first]
	if t.Len() < 2 || isValue(label) {
		return false
	}
	// One word, such as A17, may be the id that makes its column text.
	remark := first == 0 && (strings.Contains(label.Text, " ") || strings.Trim(label.Text, "`-=*_") == "")
	if kind := t.Columns[first].guess.kind(); kind != Text && kind != Boolean {
		return remark || isTotal(label.Text)
	}
	for i := first + 1; i < len(row); i++ {
		if t.Columns[i].guess.kind() == Decimal && (t.sumsTo(i, row[i], point) || t.sumsTo(i, row[i], comma)) {
			return true
		}
	}
	return false
}

func (t *Table) sumsTo(column int, total Cell, mark reading) bool {
	numbers := Type{mark: mark}
	rest, ok := numbers.Float(total)
	if !ok || rest == 0 {
		return false
	}
	tolerance := max(math.Abs(rest)*1e-9, 0.005)
	for row := range t.Len() {
		value, _ := numbers.Float(t.Columns[column].Cell(row))
		rest -= value
	}
	return math.Abs(rest) <= tolerance
}
