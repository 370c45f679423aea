package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
)

const sqliteReaders = 8

type sqliteEngine struct{ lockDir string }

func sqlitePath(stateDir string) string { return filepath.Join(stateDir, "patchbay.db") }

func openSQLite(stateDir string) (*DB, error) {
	stateDir, err := filepath.Abs(stateDir)
	if err != nil {
		return nil, err
	}
	e := sqliteEngine{lockDir: filepath.Join(stateDir, "locks")}
	if err := os.MkdirAll(e.lockDir, 0o700); err != nil {
		return nil, err
	}
	connector, err := sqliteConnector(sqlitePath(stateDir), "FULL")
	if err != nil {
		return nil, err
	}
	return &DB{engine: e, read: newPool(connector, sqliteReaders), write: newPool(connector, 1)}, nil
}

func sqliteConnector(path, synchronous string) (driver.Connector, error) {
	// SQLite would make the file readable by all; its side files copy the mode.
	// An existing file is not opened, because closing it would drop every lock
	// that this process has on it.
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = f.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{
		// A transaction that began as a reader could not wait for the write lock.
		"_txlock": {"immediate"},
		"_pragma": {
			"busy_timeout(2000000000)", // only the context ends a wait
			"synchronous(" + synchronous + ")",
			"fullfsync(ON)", // macOS needs it to reach the disk
			"foreign_keys(ON)",
			"temp_store(MEMORY)",      // or each multi-row insert journals to a temporary file
			"case_sensitive_like(ON)", // as on PostgreSQL
			"journal_size_limit(67108864)",
		},
	}.Encode()}
	return sqlite.NewConnector(dsn.String())
}

func (sqliteEngine) dialect() goose.Dialect { return goose.DialectSQLite3 }

// setUp makes the settings that are kept in the file. Large pages keep audit
// rows out of overflow pages and make large results cheaper to write.
func (sqliteEngine) setUp(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL")
	return err
}

func (sqliteEngine) translate(script string) string { return script }

// placeholder avoids $n, which SQLite looks up by name in quadratic time.
func (sqliteEngine) placeholder(int) string { return "?" }

func (sqliteEngine) tablesQuery() string {
	return `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY name`
}

func (sqliteEngine) dropStatement(table string) string { return "DROP TABLE " + table }

// serialize has nothing to add to BEGIN IMMEDIATE.
func (sqliteEngine) serialize(context.Context, *sql.Tx) error { return nil }

// suspendForeignKeys leaves the check to the commit.
func (sqliteEngine) suspendForeignKeys(ctx context.Context, tx *Tx) ([]string, error) {
	_, err := tx.Exec(ctx, "PRAGMA defer_foreign_keys = ON")
	return nil, err
}

func (e sqliteEngine) tryLock(_ context.Context, name string) (func(), error) {
	file := flock.New(filepath.Join(e.lockDir, fmt.Sprintf("%x", sha256.Sum256([]byte(name)))))
	if ok, err := file.TryLock(); !ok {
		return nil, err
	}
	return func() { _ = file.Unlock() }, nil
}

func (sqliteEngine) close() error { return nil }
