package store

import (
	"context"
	"fmt"
	"testing/fstest"
)

// OpenWith is Open for a release whose migrations, after the first, are scripts.
func OpenWith(ctx context.Context, stateDir, databaseURL string, scripts ...string) (*DB, error) {
	const first = "migrations/0001_changes.sql"
	script, err := migrationFiles.ReadFile(first)
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{first: {Data: script}}
	for i, script := range scripts {
		files[fmt.Sprintf("migrations/%04d_test.sql", i+2)] = &fstest.MapFile{Data: []byte(script)}
	}
	return open(ctx, stateDir, databaseURL, files)
}
