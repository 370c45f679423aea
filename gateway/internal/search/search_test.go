package search_test

import (
	"log/slog"
	"testing"

	"github.com/patchbay-gateway/patchbay/gateway/internal/search"
)

func TestReopen(t *testing.T) {
	dir := t.TempDir()
	documents := func() ([]search.Document, error) {
		return []search.Document{{ID: "addPerson"}, {ID: "listTickets"}}, nil
	}
	for range 2 {
		e, err := search.Open(dir, slog.Default())
		if err != nil {
			t.Fatal(err)
		}
		i, err := e.Index("actions")
		if err != nil {
			t.Fatal(err)
		}
		if err := i.Put(t.Context(), search.Group{Name: "desk", Version: "1", Documents: documents}); err != nil {
			t.Fatal(err)
		}
		if hits, err := i.Search(t.Context(), search.Query{Text: "ticket"}); err != nil || len(hits) != 1 {
			t.Fatal(hits, err)
		}
		if err := e.Close(); err != nil {
			t.Fatal(err)
		}
		documents = nil
	}
}
