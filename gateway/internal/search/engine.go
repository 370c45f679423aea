// Package search ranks short documents by their words and, given an embedding
// model, by their meaning. It knows nothing of what the documents describe.
package search

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/patchbay-gateway/patchbay/gateway/internal/embedding"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// layout names the folder of an index. It changes whenever the terms or the
// header made from a document do, so that an outdated index is never read.
const layout = "v0"

// An Engine holds indexes and the model that they share. Its methods may be
// called concurrently.
type Engine struct {
	dir string
	log *slog.Logger

	mu       sync.Mutex
	indexes  map[string]*Index
	embedder embedding.Embedder
}

// Open starts an engine on a cache folder that no other process uses.
func Open(dir string, log *slog.Logger) (*Engine, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the search cache: %w", err)
	}
	return &Engine{dir: dir, log: log, indexes: map[string]*Index{}}, nil
}

// Close waits for searches in progress, and saves the indexes.
func (e *Engine) Close() error {
	e.mu.Lock()
	indexes := e.indexes
	e.indexes = nil
	e.mu.Unlock()
	var err error
	for _, i := range indexes {
		err = errors.Join(err, i.close())
	}
	return err
}

// Index returns the index of that name, as it was last left. One that is
// damaged or outdated starts empty, to be filled by [Index.Put].
func (e *Engine) Index(name string) (*Index, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.indexes == nil {
		return nil, errClosed
	}
	if i := e.indexes[name]; i != nil {
		return i, nil
	}
	dir := filepath.Join(e.dir, "indexes", name, layout)
	i, err := e.reopen(dir)
	if err != nil {
		if err = os.RemoveAll(filepath.Dir(dir)); err == nil {
			i, err = openIndex(e, dir)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("opening the search index %s: %w", name, err)
	}
	e.indexes[name] = i
	return i, nil
}

func (e *Engine) reopen(dir string) (i *Index, err error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	if err = verifySegments(dir); err == nil {
		i, err = openIndex(e, dir)
	}
	if err != nil {
		e.log.Warn("rebuilding a damaged search index", "dir", dir, "error", err)
	}
	return i, err
}

// SetEmbedder changes the model. With nil, search is lexical.
func (e *Engine) SetEmbedder(embedder embedding.Embedder) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.embedder = embedder
}

// Pending counts the documents that wait to be embedded.
func (e *Engine) Pending() int { return 0 }

// Embed returns a unit vector for each text.
func (e *Engine) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	e.mu.Lock()
	embedder := e.embedder
	e.mu.Unlock()
	if embedder == nil {
		return nil, sdk.Errorf(sdk.CodeUnavailable, "the gateway has no embedding model").
			WithHint("Run `patchbay model pull`.")
	}
	return embedder.Embed(ctx, texts)
}

// Rank orders texts by how well they answer a query, and leaves out those that
// do not fit. A limit of 0 means all.
func (e *Engine) Rank(ctx context.Context, query string, texts []string, limit int) ([]sdk.Match, error) {
	i, err := openIndex(e, "")
	if err != nil {
		return nil, err
	}
	defer i.store.bleve.Close()
	defer i.store.queue.Close()
	documents := make([]Document, len(texts))
	for n, text := range texts {
		documents[n].Text = text
	}
	if err := i.Put(ctx, Group{Documents: func() ([]Document, error) { return documents, nil }}); err != nil {
		return nil, err
	}
	found, err := i.search(ctx, Query{Text: query, Limit: limit})
	matches := make([]sdk.Match, len(found))
	for n, f := range found {
		matches[n] = sdk.Match{Index: f.place, Score: f.Score}
	}
	return matches, err
}
