package sheet

import (
	"fmt"
	"slices"
	"strings"

	"modernc.org/sqlite"
)

// mostCited is the most rows whose cells are cited one by one.
const mostCited = 50

// A Citation names the cells of one column that a result comes from.
type Citation struct {
	Sheet  string `json:"sheet"`
	Column string `json:"column,omitempty"`
	Cells  string `json:"cells" jsonschema:"The range that was read, as C2:C90, or the cells that were returned, as C7,C12"`
}

// cite adds the cells that a result comes from, and the notes on their tables.
func (w *watch) cite(result *Result, outputs []sqlite.ColumnInfo) {
	for _, t := range w.Tables {
		before := len(result.Citations)
		lines := returnedLines(t, result, outputs)
		for _, c := range t.Columns {
			if !w.read[origin{t.Name, c.Name}] || t.Rows == 0 {
				continue
			}
			cells := fmt.Sprintf("%[1]s%[2]d:%[1]s%[3]d", c.Letter, t.FirstRow, t.LastRow)
			if lines != nil && slices.ContainsFunc(outputs, func(o sqlite.ColumnInfo) bool { return o.TableName == t.Name && o.OriginName == c.Name }) {
				cells = c.Letter + strings.Join(lines, ","+c.Letter)
			}
			result.Citations = append(result.Citations, Citation{t.Sheet, c.Name, cells})
		}
		if len(result.Citations) == before {
			if !w.read[origin{t.Name, ""}] && !w.read[origin{t.Name, RowColumn}] {
				continue
			}
			if t.Rows > 0 {
				result.Citations = append(result.Citations, Citation{Sheet: t.Sheet, Cells: fmt.Sprintf("%d:%d", t.FirstRow, t.LastRow)})
			}
		}
		for _, note := range t.Notes {
			result.Notes = append(result.Notes, fmt.Sprintf("table %q: %s", t.Name, note))
		}
	}
	result.Notes = append(result.Notes, w.Notes...)
}

// returnedLines gives the numbers of a table's rows in a result that has nothing but
// cells and their row's number.
func returnedLines(t Table, result *Result, outputs []sqlite.ColumnInfo) (lines []string) {
	at := slices.IndexFunc(outputs, func(o sqlite.ColumnInfo) bool { return o.TableName == t.Name && o.OriginName == RowColumn })
	if at < 0 || len(result.Rows) > mostCited || slices.ContainsFunc(outputs, func(o sqlite.ColumnInfo) bool { return o.TableName == "" }) {
		return nil
	}
	for _, row := range result.Rows {
		if row[at].Kind() == '0' {
			lines = append(lines, string(row[at]))
		}
	}
	return lines
}
