package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/patchbay-gateway/patchbay/gateway/internal/store"
	"github.com/patchbay-gateway/patchbay/gateway/internal/store/storetest"
)

// Rows refer to a table that sorts later, and to rows that come later.
const things = `
	CREATE TABLE zones (id BIGINT PRIMARY KEY);
	CREATE TABLE things (
		id BIGINT PRIMARY KEY, zone BIGINT REFERENCES zones (id), next BIGINT REFERENCES things (id),
		"order" TEXT, data BYTEA, flag BOOLEAN, ratio DOUBLE PRECISION);
	CREATE TABLE badges (thing BIGINT REFERENCES things (id) ON DELETE RESTRICT)`

func fill(t *testing.T, db *store.DB) {
	run(t, db, `INSERT INTO zones VALUES (1)`)
	const insert = `INSERT INTO things VALUES ($1, 1, NULL, $2, $3, $4, $5)`
	run(t, db, insert, int64(math.MaxInt64), "é\"\n\\x00", []byte("\x00\xff\\"), true, 0.1)
	run(t, db, insert, -1, "", []byte{}, false, 2.0)
	run(t, db, insert, -2, nil, nil, nil, nil)
	run(t, db, insert, -3, "007", bytes.Repeat([]byte("12"), 1<<20), true, 1e300)
	for id := range 40 {
		run(t, db, insert, id, "2026-01-02 03:04:05", []byte("1"), false, -1e18)
	}
	run(t, db, `UPDATE things SET next = $1 WHERE id < 0`, 39)
	run(t, db, `INSERT INTO badges VALUES (3)`)
}

type thing struct {
	ID             int64
	Zone, Next     *int64
	Order, Data    *string
	Flag           *bool
	Ratio          *float64
	DataIsNotEmpty *bool
}

func allThings(t *testing.T, db *store.DB) []thing {
	all, err := store.All(t.Context(), db, func(v *thing) []any {
		return []any{&v.ID, &v.Zone, &v.Next, &v.Order, &v.Data, &v.Flag, &v.Ratio, &v.DataIsNotEmpty}
	}, `SELECT *, length(data) > 0 FROM things ORDER BY id`)
	must(t, err)
	return all
}

func backup(t *testing.T, db *store.DB) []byte {
	var file bytes.Buffer
	must(t, db.Backup(t.Context(), &file))
	return file.Bytes()
}

func TestRestoreAcrossEngines(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		source := openWith(t, dir, url, things)
		fill(t, source)
		file, original := backup(t, source), allThings(t, source)
		storetest.EachPlace(t, func(t *testing.T, dir, url string) {
			db := openWith(t, dir, url, things)
			must(t, db.Restore(t.Context(), bytes.NewReader(file), false))
			run(t, db, `INSERT INTO zones VALUES (2)`)
			must(t, db.Restore(t.Context(), bytes.NewReader(file), true))
			if diff := cmp.Diff(original, allThings(t, db)); diff != "" {
				t.Error(diff)
			}
			want(t, db, `SELECT id FROM zones`, 1)
			if _, err := db.Exec(t.Context(), `INSERT INTO badges VALUES (404)`); err == nil {
				t.Error("foreign keys are no longer checked")
			}
		})
	})
}

func TestRefusedRestoreChangesNothing(t *testing.T) {
	source := openWith(t, t.TempDir(), "", notes)
	for n := range 40 {
		run(t, source, `INSERT INTO notes VALUES ($1, $2)`, fmt.Sprint("note", n), n)
	}
	file := backup(t, source)
	newer := backup(t, openWith(t, t.TempDir(), "", notes, things))
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		db := openWith(t, dir, url, notes)
		run(t, db, `INSERT INTO notes VALUES ('mine', 1)`)
		refuse := func(file []byte, replace bool, reason error) {
			t.Helper()
			if err := db.Restore(t.Context(), bytes.NewReader(file), replace); !errors.Is(err, reason) {
				t.Errorf("%d bytes gave %v, want %v", len(file), err, reason)
			}
			want(t, db, `SELECT name FROM notes`, "mine")
		}
		refuse(file, false, store.ErrNotEmpty)
		refuse(newer, true, store.ErrNewer)
		refuse(nil, true, store.ErrDamaged)
		refuse([]byte("SQLite format 3\x00"), true, store.ErrDamaged)
		for at := len(file) - 1; at > 10; at -= 7 { // gzip does not check its first ten bytes
			refuse(file[:at], true, store.ErrDamaged)
			altered := slices.Clone(file)
			altered[at] ^= 0xff
			refuse(altered, true, store.ErrDamaged)
		}
	})
}

func TestOlderBackupIsMigrated(t *testing.T) {
	old := openWith(t, t.TempDir(), "", notes)
	run(t, old, `INSERT INTO notes VALUES ('a', 21)`)
	file := backup(t, old)
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		scripts := []string{notes, `ALTER TABLE notes RENAME TO memos; ALTER TABLE memos ADD COLUMN twice BIGINT;
			UPDATE memos SET twice = 2 * n`, things}
		must(t, openWith(t, dir, url, scripts...).Restore(t.Context(), bytes.NewReader(file), false))
		want(t, openWith(t, dir, url, scripts...), `SELECT twice FROM memos`, 42)
	})
}

func TestBackupCoversTablesThatNoMigrationMakes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		run(t, db, notes)
		run(t, db, `INSERT INTO notes VALUES ('kept', 1)`)
		file := backup(t, db)
		run(t, db, `INSERT INTO notes VALUES ('later', 2)`)
		must(t, db.Restore(t.Context(), bytes.NewReader(file), true))
		want(t, db, `SELECT name FROM notes`, "kept")

		run(t, db, `DROP TABLE notes`)
		if err := db.Restore(t.Context(), bytes.NewReader(file), true); err == nil || !strings.Contains(err.Error(), "table notes") {
			t.Errorf("got %v, want the missing table named", err)
		}
	})
}

func TestRestoreTellsWatchers(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		file := backup(t, db)
		must(t, db.Tx(t.Context(), func(tx *store.Tx) error { return db.Bump(tx, "keys") }))
		var heard atomic.Bool
		db.Watch("keys", func() { heard.Store(true) })
		must(t, db.Restore(t.Context(), bytes.NewReader(file), false))
		if !heard.Load() {
			t.Error("the watcher did not hear")
		}
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestBackupIsOfOneMoment(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		db := openWith(t, dir, url, things)
		fill(t, db)
		var file bytes.Buffer
		must(t, db.Backup(t.Context(), writerFunc(func(p []byte) (int, error) {
			run(t, db, `INSERT INTO zones SELECT MAX(id) + 1 FROM zones`)
			return file.Write(p)
		})))
		must(t, db.Restore(t.Context(), &file, true))
		want(t, db, `SELECT id FROM zones`, 1)
	})
}
