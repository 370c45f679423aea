package store

import (
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"strings"
)

// maxInsertRows is the most rows in one statement; more gains nothing.
const maxInsertRows = 32

// An Insertion says where [DB.Insert] puts rows. Its fields are SQL, never a
// user's text.
type Insertion struct {
	Table   string
	Columns []string
	// OnConflict is an ON CONFLICT clause, or empty. The rows of one call must not
	// conflict with each other.
	OnConflict string
}

// Insert adds many rows, all or none, at the least cost for each. values holds
// the rows one after another. It does not queue behind [DB.Tx] on PostgreSQL.
func (db *DB) Insert(ctx context.Context, into Insertion, values []any) error {
	// Statements come in powers of two, so that few are ever prepared. They are
	// prepared first because SQLite's one connection is then taken.
	type step struct {
		stmt   *sql.Stmt
		values []any
	}
	var steps []step
	var stmt *sql.Stmt
	width, stmtRows := len(into.Columns), 0
	for values = portable(values); len(values) > 0; values = values[stmtRows*width:] {
		if rows := min(maxInsertRows, 1<<(bits.Len(uint(len(values)/width))-1)); rows != stmtRows {
			var err error
			if stmt, err = db.prepare(ctx, into.statement(db.engine, rows)); err != nil {
				return err
			}
			stmtRows = rows
		}
		steps = append(steps, step{stmt, values[:stmtRows*width]})
	}
	if len(steps) == 1 {
		_, err := stmt.ExecContext(ctx, steps[0].values...)
		return err
	}
	tx, err := db.write.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	for _, s := range steps {
		if _, err := tx.StmtContext(ctx, s.stmt).ExecContext(ctx, s.values...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (db *DB) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := db.prepared.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	stmt, err := db.write.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	known, raced := db.prepared.LoadOrStore(query, stmt)
	if raced {
		_ = stmt.Close()
	}
	return known.(*sql.Stmt), nil
}

func (into Insertion) statement(e engine, rows int) string {
	tuples := make([]string, rows)
	marks := make([]string, len(into.Columns))
	for row := range tuples {
		for i := range marks {
			marks[i] = e.placeholder(row*len(marks) + i + 1)
		}
		tuples[row] = strings.Join(marks, ",")
	}
	return fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s) %s",
		into.Table, strings.Join(into.Columns, ","), strings.Join(tuples, "),("), into.OnConflict)
}
