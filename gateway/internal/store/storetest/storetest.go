// Package storetest gives tests fresh databases: SQLite always, and under the
// build tag integration also PostgreSQL, on the server at $PATCHBAY_TEST_POSTGRES.
package storetest

import (
	"testing"

	"github.com/patchbay-gateway/patchbay/gateway/internal/store"
	"github.com/patchbay-gateway/patchbay/test/postgres"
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
	if postgres.Required {
		t.Run("postgres", func(t *testing.T) { test(t, t.TempDir(), postgres.URL(t)) })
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
