// Package cache keeps what was worked out from a document, under the digest of its
// content. All of it can be made again, so a failure to keep it is only logged.
package cache

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The folder is pruned of what is older than maxAge, and then of the oldest past maxBytes.
const (
	maxAge     = 30 * 24 * time.Hour
	maxBytes   = 2 << 30
	pruneEvery = 10 * time.Minute
)

// A Cache is a folder, with one inside it for each document.
type Cache struct {
	dir string

	mu     sync.Mutex
	pruned time.Time
}

// New returns the cache in a folder, which is made when it is needed.
func New(dir string) *Cache { return &Cache{dir: dir} }

// Path returns where a document's item is kept, and marks the document as used.
func (c *Cache) Path(digest, item string) string {
	_ = os.Chtimes(filepath.Join(c.dir, digest), time.Time{}, time.Now())
	return filepath.Join(c.dir, digest, item)
}

// Prepare makes room for a document's items.
func (c *Cache) Prepare(digest string) error {
	c.prune()
	return os.MkdirAll(filepath.Join(c.dir, digest), 0o700)
}

// Get reads an item into a pointer, and reports whether there was a whole one.
func (c *Cache) Get(digest, item string, into any) bool {
	file, err := os.Open(c.Path(digest, item))
	if err != nil {
		return false
	}
	defer file.Close()
	return gob.NewDecoder(bufio.NewReader(file)).Decode(into) == nil
}

// Put keeps an item.
func (c *Cache) Put(digest, item string, value any) {
	if err := c.put(digest, item, value); err != nil {
		slog.Warn("cannot keep an item in the cache", "item", item, "error", err)
	}
}

func (c *Cache) put(digest, item string, value any) error {
	if err := c.Prepare(digest); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Join(c.dir, digest), "writing-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	// There is no sync: an item that a crash cuts short does not decode.
	if err := errors.Join(gob.NewEncoder(file).Encode(value), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), c.Path(digest, item))
}

// Forget removes all of a document's items.
func (c *Cache) Forget(digest string) {
	if err := os.RemoveAll(filepath.Join(c.dir, digest)); err != nil {
		slog.Warn("cannot remove a document from the cache", "error", err)
	}
}

func (c *Cache) prune() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.pruned) < pruneEvery {
		return
	}
	c.pruned = time.Now()
	documents := infos(c.dir)
	slices.SortFunc(documents, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, document := range documents {
		for _, item := range infos(filepath.Join(c.dir, document.Name())) {
			total += item.Size()
		}
		if total > maxBytes || time.Since(document.ModTime()) > maxAge {
			c.Forget(document.Name())
		}
	}
}

func infos(dir string) (all []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			all = append(all, info)
		}
	}
	return all
}
