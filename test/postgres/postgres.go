// Package postgres gives tests fresh databases on the server at $PATCHBAY_TEST_POSTGRES.
package postgres

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// URL returns the URL of a new, empty database that is dropped when the
// test ends.
func URL(t testing.TB) string {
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
