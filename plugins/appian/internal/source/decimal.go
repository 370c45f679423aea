package source

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/patchbay-gateway/patchbay/sdk/table"
)

const (
	// Numbers with more places than maxScale are floats that were written out, not amounts.
	maxScale = 10
	// minScale leaves amounts two places to spare. DuckDB cuts a median off at its
	// column's scale, and rounds sums that meet in a UNION or a CASE to the smaller scale.
	minScale = 4
	// minWidth is the least at which DuckDB gives a product all of maxWidth.
	minWidth, maxWidth = 19, 38
)

// A span is the most digits that a column's numbers have before and after their point.
type span struct{ digits, scale int }

func (s *span) add(digits, scale int) { s.digits, s.scale = max(s.digits, digits), max(s.scale, scale) }

// exact reports whether the numbers are kept as they are written, and not as floats.
func (s span) exact() bool { return s.scale <= maxScale && s.digits+s.scale <= maxWidth }

// places is the scale at which exact numbers are stored.
func (s span) places() int { return max(s.scale, min(minScale, maxWidth-s.digits)) }

func (s span) field(name string) Field {
	field := fieldOf(name, table.Decimal)
	if s.exact() {
		field.Type = fmt.Sprintf("DECIMAL(%d,%d)", max(s.digits+s.places(), minWidth), s.places())
	}
	return field
}

// tableField returns the field for a column, and a function that gives its value in a row.
func tableField(column *table.Column, rows int) (Field, func(row int) driver.Value) {
	plain := func(row int) driver.Value { return column.Value(row) }
	if column.Type.Kind != table.Decimal {
		return fieldOf(column.Name, column.Type.Kind), plain
	}
	var s span
	for row := 0; row < rows && s.exact(); row++ {
		if units, scale, ok := column.Type.Exact(column.Cell(row)); ok {
			s.add(len(strings.TrimPrefix(units, "-"))-scale, scale)
		}
	}
	if !s.exact() {
		return s.field(column.Name), plain
	}
	// The driver takes an integer in a DECIMAL column for a count of its last place.
	return s.field(column.Name), func(row int) driver.Value {
		units, scale, ok := column.Type.Exact(column.Cell(row))
		if !ok {
			return nil
		}
		units += strings.Repeat("0", s.places()-scale)
		if small, err := strconv.ParseInt(units, 10, 64); err == nil {
			return small
		}
		large, _ := new(big.Int).SetString(units, 10)
		return large
	}
}
