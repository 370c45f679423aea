// Package storetest gives tests fresh databases: SQLite always, and under the
// build tag integration also PostgreSQL, on the server at $PATCHBAY_TEST_POSTGRES.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/patchbay-gateway/patchbay/gateway/internal/store"
)

// Each runs test as a subtest on a fresh database of each engine.
func Each(t *testing.T, test func(t *testing.T, db *store.DB)) {
	t.Helper()
	EachPlace(t, func(t *testing.T, stateDir, databaseURL string) { test(t, Open(t, stateDir, databaseURL)) })
}

// EachPlace is [Each] for a test that opens the database itself, perhaps several
// times to stand for several replicas.
func EachPlace(t *testing.T, test func(t *testing.T, stateDir, databaseURL string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { test(t, t.TempDir(), "") })
	if integration {
		t.Run("postgres", func(t *testing.T) { test(t, t.TempDir(), PostgresURL(t)) })
	}
}

// Open opens a database that is closed when the test ends.
func Open(t testing.TB, stateDir, databaseURL string) *store.DB {
	t.Helper()
	db, err := store.Open(t.Context(), stateDir, databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}

// PostgresURL returns the URL of a new, empty database that is dropped when the
// test ends.
func PostgresURL(t testing.TB) string {
	t.Helper()
	server := os.Getenv("PATCHBAY_TEST_POSTGRES")
	fresh, err := url.Parse(server)
	if server == "" || err != nil {
		t.Fatal("PATCHBAY_TEST_POSTGRES must hold the URL of a PostgreSQL server; `. .ci/postgres` starts one")
	}
	run := func(statement string) {
		ctx := context.WithoutCancel(t.Context())
		conn, err := pgx.Connect(ctx, server)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close(ctx) }()
		if _, err := conn.Exec(ctx, statement); err != nil {
			t.Fatal(err)
		}
	}
	name := "patchbay_test_" + strings.ToLower(rand.Text())
	run("CREATE DATABASE " + name)
	t.Cleanup(func() { run("DROP DATABASE " + name + " WITH (FORCE)") })
	fresh.Path = "/" + name
	return fresh.String()
}
