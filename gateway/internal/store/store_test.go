package store_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/patchbay-gateway/patchbay/gateway/internal/store"
	"github.com/patchbay-gateway/patchbay/gateway/internal/store/storetest"
)

const notes = `CREATE TABLE notes (name TEXT PRIMARY KEY, n BIGINT NOT NULL UNIQUE)`

// TestMain lets the test binary be a second process, which writes a note, takes
// a lock, says so, and waits to be killed.
func TestMain(m *testing.M) {
	dir := os.Getenv("STORE_CHILD_DIR")
	if dir == "" {
		os.Exit(m.Run())
	}
	ctx := context.Background()
	db, err := store.OpenWith(ctx, dir, os.Getenv("STORE_CHILD_URL"), notes)
	if err == nil {
		_, err = db.Exec(ctx, `INSERT INTO notes VALUES ('child', 7)`)
	}
	var unlock func()
	if err == nil {
		unlock, err = db.Lock(ctx, "refresh")
	}
	fmt.Println(err)
	if err == nil {
		_, _ = io.ReadAll(os.Stdin)
		unlock()
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openWith(t *testing.T, dir, url string, scripts ...string) *store.DB {
	t.Helper()
	db, err := store.OpenWith(t.Context(), dir, url, scripts...)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func run(t *testing.T, db *store.DB, query string, args ...any) {
	t.Helper()
	_, err := db.Exec(t.Context(), query, args...)
	must(t, err)
}

func want[T comparable](t *testing.T, db *store.DB, query string, values ...T) {
	t.Helper()
	got, err := store.All(t.Context(), db, func(v *T) []any { return []any{v} }, query)
	must(t, err)
	if !slices.Equal(got, values) {
		t.Errorf("%s gave %v, want %v", query, got, values)
	}
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestReplicasStartAndWriteAtOnce(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		const replicas, writers, rounds = 4, 4, 5
		var all errgroup.Group
		for range replicas {
			all.Go(func() error {
				ctx := t.Context()
				db, err := store.OpenWith(ctx, dir, url, notes)
				if err != nil {
					return err
				}
				defer db.Close()
				var group errgroup.Group
				group.SetLimit(writers)
				for range writers * rounds {
					group.Go(func() error {
						return db.Tx(ctx, func(tx *store.Tx) error {
							var n int
							if err := tx.QueryRow(ctx, `SELECT COUNT(*) FROM notes`).Scan(&n); err != nil {
								return err
							}
							_, err := tx.Exec(ctx, `INSERT INTO notes (n, name) VALUES ($2, $1)`, fmt.Sprint(n), n)
							return err
						})
					})
				}
				return group.Wait()
			})
		}
		must(t, all.Wait())
		want(t, openWith(t, dir, url, notes), `SELECT COUNT(*) FROM notes`, replicas*writers*rounds)
	})
}

func TestOnlyWritersWaitForAWriter(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		must(t, openWith(t, dir, url, notes).Tx(t.Context(), func(*store.Tx) error {
			other := openWith(t, dir, url, notes)
			want(t, other, `SELECT COUNT(*) FROM notes`, 0)
			must(t, other.Backup(t.Context(), io.Discard))
			if err := other.Tx(briefly(t), func(*store.Tx) error { return nil }); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a second transaction gave %v, want it to wait until its deadline", err)
			}
			return nil
		}))
	})
}

func TestKilledProcessKeepsItsWriteAndFreesItsLock(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env = append(os.Environ(), "STORE_CHILD_DIR="+dir, "STORE_CHILD_URL="+url)
		_, err := child.StdinPipe()
		must(t, err)
		out, err := child.StdoutPipe()
		must(t, err)
		must(t, child.Start())
		if line, _ := bufio.NewReader(out).ReadString('\n'); line != "<nil>\n" {
			t.Fatalf("the child said %q", line)
		}
		db := openWith(t, dir, url, notes)
		if _, err := db.Lock(briefly(t), "refresh"); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("Lock gave %v while another process held it", err)
		}
		must(t, child.Process.Kill())
		_ = child.Wait()
		unlock, err := db.Lock(t.Context(), "refresh")
		must(t, err)
		unlock()
		want(t, db, `SELECT n FROM notes`, 7)
	})
}

func TestLockIsByNameAndOutlivesItsContext(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		const name = "../a\x00\xff"
		ctx, cancel := context.WithCancel(t.Context())
		unlock, err := db.Lock(ctx, name)
		must(t, err)
		cancel()
		if _, err := db.Lock(briefly(t), name); err == nil {
			t.Fatal("the lock was taken twice")
		}
		unlockOther, err := db.Lock(t.Context(), "other")
		must(t, err)
		unlockOther()
		unlock()
		unlock, err = db.Lock(t.Context(), name)
		must(t, err)
		unlock()
	})
}

func TestNewerDatabaseIsRefusedUntouched(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		must(t, openWith(t, dir, url, notes).Close())
		before, _ := os.ReadFile(filepath.Join(dir, "patchbay.db"))
		if _, err := store.OpenWith(t.Context(), dir, url); !errors.Is(err, store.ErrNewer) {
			t.Errorf("got %v, want ErrNewer", err)
		}
		if after, _ := os.ReadFile(filepath.Join(dir, "patchbay.db")); !bytes.Equal(before, after) {
			t.Error("the file changed")
		}
		want(t, openWith(t, dir, url, notes), `SELECT MAX(version_id) FROM schema_versions`, 2)
	})
}

func TestSQLiteFilesArePrivateAndSynced(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my state?#%41 é")
	db := storetest.Open(t, dir, "")
	want(t, db, `PRAGMA journal_mode`, "wal")
	want(t, db, `PRAGMA synchronous`, 2)
	want(t, db, `PRAGMA page_size`, 16384)
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info, err := os.Stat(filepath.Join(dir, "patchbay.db"+suffix))
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", info.Name(), info.Mode())
		}
	}
}

func TestErrorsHideThePassword(t *testing.T) {
	socket := "?host=" + t.TempDir() // where no server listens
	for url, cause := range map[string]string{
		"postgres://u:s3cret@/db" + socket:                     "connect",
		"postgres:///db" + socket + "&password=s3cret":         "connect",
		"postgres://u:s3cret@/db" + socket + "&port=x":         "bad parameter",
		"postgres://u:s3cret@localhost:port/db":                "malformed",
		"postgres://u:s3cret%zz@/db" + socket:                  "malformed",
		"postgres://u:12/s3cret@/db" + socket:                  "malformed",
		"postgres://u:p@s3cret/x@/db" + socket:                 "malformed",
		"mysql://u:s3cret@/db":                                 "postgres://",
		"host=" + t.TempDir() + " user=u password='a s3cret' ": "postgres://",
	} {
		_, err := store.Open(t.Context(), t.TempDir(), url)
		if err == nil || strings.Contains(err.Error(), "s3cret") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, want %q and no password", url, err, cause)
		}
	}
}

func TestEnginesAgree(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		db := openWith(t, dir, url, notes)
		type named string
		const insert = `INSERT INTO notes VALUES ($1, $2)`
		for n, name := range []any{"a\x00b", named("B\xff"), new("c\x00"), sql.NullString{String: "D\xc3", Valid: true}} {
			run(t, db, insert, name, n)
		}
		want(t, db, `SELECT name FROM notes ORDER BY name`, "B\uFFFD", "D\uFFFD", "a\uFFFDb", "c\uFFFD")
		want[string](t, db, `SELECT name FROM notes WHERE name LIKE 'b%'`)
		var n int
		must(t, db.QueryRow(t.Context(), `SELECT n FROM notes WHERE name = $1`, "B\xff").Scan(&n))

		for _, c := range []struct {
			name, n any
			unique  bool
		}{{"a\x00b", 9, true}, {"new", 0, true}, {"new", nil, false}} {
			if _, err := db.Exec(t.Context(), insert, c.name, c.n); err == nil || store.IsUniqueViolation(err) != c.unique {
				t.Errorf("%v gave %v", c, err)
			}
		}
	})
}

func TestInsertIsAllOrNothing(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		db := openWith(t, dir, url, notes)
		into := store.Insertion{Table: "notes", Columns: []string{"name", "n"}}
		var values []any
		for n := range 103 {
			values = append(values, fmt.Sprint(n), n)
		}
		if err := db.Insert(t.Context(), into, slices.Concat(values, []any{"again", 0})); !store.IsUniqueViolation(err) {
			t.Fatalf("got %v", err)
		}
		must(t, db.Insert(t.Context(), into, values))
		want(t, db, `SELECT COUNT(*) FROM notes WHERE name = CAST(n AS TEXT)`, 103)
	})
}

func TestWatch(t *testing.T) {
	storetest.EachPlace(t, func(t *testing.T, dir, url string) {
		writer, other := openWith(t, dir, url, notes), openWith(t, dir, url, notes)
		here, there := make(chan int, 9), make(chan int, 9)
		for db, heard := range map[*store.DB]chan int{writer: here, other: there} {
			db.Watch("quiet", func() { t.Error("an unchanged topic was announced") })
			db.Watch("notes", func() {
				n := -1
				_ = db.QueryRow(t.Context(), `SELECT MAX(n) FROM notes`).Scan(&n)
				heard <- n
			})
		}
		write := func(n int, outcome error) error {
			return writer.Tx(t.Context(), func(tx *store.Tx) error {
				_, err := tx.Exec(t.Context(), `INSERT INTO notes VALUES ($1, $2)`, fmt.Sprint(n), n)
				return errors.Join(err, writer.Bump(tx, "notes"), outcome)
			})
		}
		if err := write(9, io.EOF); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		must(t, write(1, nil))
		if len(here) != 1 || <-here != 1 {
			t.Error("the writer had not heard, once, when Tx returned")
		}
		must(t, other.Sync(t.Context()))
		if len(there) != 1 || <-there != 1 {
			t.Error("the other had not heard, once, when Sync returned")
		}
		must(t, write(2, nil))
		if n := <-there; n != 2 {
			t.Errorf("the poll saw %d", n)
		}
	})
}

func BenchmarkOpen(b *testing.B) {
	dir := b.TempDir()
	must(b, storetest.Open(b, dir, "").Close())
	for b.Loop() {
		db, err := store.Open(b.Context(), dir, "")
		must(b, err)
		must(b, db.Close())
	}
}

func BenchmarkPoll(b *testing.B) {
	db := storetest.Open(b, b.TempDir(), "")
	for b.Loop() {
		must(b, db.Sync(b.Context()))
	}
}
