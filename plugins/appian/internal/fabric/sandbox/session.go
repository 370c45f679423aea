package sandbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/tool"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// maxResult bounds the values of a result, in bytes.
const maxResult = 16 << 20

// A Session is one caller's connection to a locked database.
type Session struct{ conn *sql.Conn }

// A Column is one of a result's.
type Column struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// Rows are what a statement gave.
type Rows struct {
	Columns []Column
	// Values has a JSON value for each column of each row. Numbers have all their
	// digits, and dates and times are RFC 3339, in UTC.
	Values [][]sdk.JSON
	// Truncated says that there are more rows.
	Truncated bool
}

// decimalOverflow matches the errors of exact arithmetic that runs out of digits.
var decimalOverflow = regexp.MustCompile(`^(Out of Range|Conversion) Error: .*DECIMAL`)

// asFloats gives a WITH clause, on one line, that stands in for the tables with
// floats in place of their decimals.
const asFloats = `SELECT coalesce('WITH ' || string_agg(definition, ', '), '') FROM (
	SELECT format('"{0}" AS (SELECT * REPLACE ({1}) FROM memory.main."{0}") ', table_name,
		string_agg(format('"{0}"::DOUBLE AS "{0}"', replace(column_name, '"', '""')), ', ')) AS definition
	FROM duckdb_columns() WHERE database_name = 'memory' AND starts_with(data_type, 'DECIMAL') GROUP BY table_name)`

// Select returns the first rows of a SELECT that has been parsed, or that holds no
// caller's text. Columns of one name are numbered. If decimals outgrow their 38
// digits, the statement is run again on floats.
func (s *Session) Select(ctx context.Context, text string, limit int, arguments ...any) (*Rows, error) {
	// The driver holds all of a result in memory, so the limit must be in the statement.
	from := fmt.Sprintf(" FROM (\n%s\n) LIMIT %d", text, limit+1)
	rows, err := s.conn.QueryContext(ctx, "SELECT *"+from, arguments...)
	with := ""
	if err != nil && decimalOverflow.MatchString(err.Error()) {
		if err = s.conn.QueryRowContext(ctx, asFloats).Scan(&with); err == nil {
			rows, err = s.conn.QueryContext(ctx, with+"SELECT *"+from, arguments...)
		}
	}
	if err != nil {
		return nil, explain(ctx, err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, explain(ctx, err)
	}
	result := &Rows{Columns: make([]Column, len(types))}
	names, columns := make([]string, len(types)), make([]string, len(types))
	for i, t := range types {
		names[i], columns[i] = t.DatabaseTypeName(), fmt.Sprint("#", i+1)
		result.Columns[i] = Column{t.Name(), TypeOf(names[i])}
		if names[i] == "JSON" {
			columns[i] += "::VARCHAR"
		}
	}
	// The driver rounds the numbers in JSON, so such columns are fetched again as text.
	if slices.Contains(names, "JSON") {
		rows.Close()
		if rows, err = s.conn.QueryContext(ctx, with+"SELECT "+strings.Join(columns, ", ")+from, arguments...); err != nil {
			return nil, explain(ctx, err)
		}
		defer rows.Close()
	}
	size := 0
	err = Each(rows, len(types), func(values []any) error {
		if result.Truncated = len(result.Values) == limit; result.Truncated {
			return nil
		}
		row := make([]sdk.JSON, len(values))
		for i, value := range values {
			row[i] = appendValue(nil, value, names[i])
			size += len(row[i])
		}
		if size > maxResult {
			return sdk.Errorf(sdk.CodeTooLarge, "the result is larger than %d MiB", maxResult>>20).WithHint("Select fewer rows or columns.")
		}
		result.Values = append(result.Values, row)
		return nil
	})
	return result, explain(ctx, err)
}

// Each calls a function for each row. The slice is used again.
func Each(rows *sql.Rows, columns int, visit func([]any) error) error {
	values, pointers := make([]any, columns), make([]any, columns)
	for i := range values {
		pointers[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(pointers...); err != nil {
			return err
		}
		if err := visit(values); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Texts returns up to limit of a column's different values that are not blank, in order.
func (s *Session) Texts(ctx context.Context, table, column string, limit int) (texts []string, _ error) {
	rows, err := s.conn.QueryContext(ctx, fmt.Sprintf(
		`SELECT DISTINCT %s::VARCHAR FROM %s WHERE trim(%[1]s::VARCHAR) <> '' ORDER BY 1 LIMIT %[3]d`, Quote(column), Quote(table), limit))
	if err != nil {
		return nil, explain(ctx, err)
	}
	defer rows.Close()
	err = Each(rows, 1, func(values []any) error { texts = append(texts, fmt.Sprint(values[0])); return nil })
	return texts, explain(ctx, err)
}

// searchMacro looks a value up among the scores that [Session.SetScores] was given.
const searchMacro = `CREATE MACRO smart_search(field, text) AS coalesce(getvariable('search:' || text)[field::VARCHAR], 0)::DOUBLE;`

// SetScores has SMART_SEARCH give values their scores for a text, and all others 0.
func (s *Session) SetScores(ctx context.Context, text string, scores map[string]float64) error {
	values, numbers := []string{""}, []float64{0}
	for value, score := range scores {
		values, numbers = append(values, value), append(numbers, score)
	}
	_, err := s.conn.ExecContext(ctx, `SET VARIABLE `+Quote("search:"+text)+` = map(?::VARCHAR[], ?::DOUBLE[])`, values, numbers)
	return explain(ctx, err)
}

// excerpt matches the line that DuckDB quotes in an error.
var excerpt = regexp.MustCompile(`\nLINE (\d+):`)

// explain turns DuckDB's error into one from which a model can correct its query.
func explain(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*duckdb.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errMemory), ok && failure.Type == duckdb.ErrorTypeOutOfMemory:
		return sdk.Errorf(tool.ExecutionFailed, "the query needs more than its %d GiB of memory", queryMemory>>30).
			WithHint("Filter or aggregate earlier, and check that each join has a condition.")
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return sdk.Errorf(tool.Timeout, "the query ran out of time").
			WithHint("Filter or aggregate earlier, and check that each join has a condition and each recursion an end.")
	case ctx.Err() != nil:
		return ctx.Err()
	case !ok:
		return sdk.AsError(err, tool.ExecutionFailed)
	}
	// Lines are counted without the one that Select puts first.
	message := excerpt.ReplaceAllStringFunc(failure.Msg, func(line string) string {
		n, _ := strconv.Atoi(excerpt.FindStringSubmatch(line)[1])
		return fmt.Sprintf("\nLINE %d:", max(n-1, 1))
	})
	code := tool.ExecutionFailed
	if failure.Type == duckdb.ErrorTypeBinder || failure.Type == duckdb.ErrorTypeCatalog || failure.Type == duckdb.ErrorTypeParser {
		code = tool.SQLSyntax
	}
	return refusal(code, "%.2000s", strings.TrimSpace(message))
}
