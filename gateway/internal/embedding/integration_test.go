//go:build integration

package embedding_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/gateway/internal/embedding"
)

// defaultModel pulls the default model into the user's cache, once.
func defaultModel(t testing.TB) *embedding.Model {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	models := filepath.Join(cache, "patchbay-test", "models")
	if m, err := embedding.Load(embedding.Dir(models, embedding.DefaultModel)); err == nil {
		return m
	}
	dir, err := embedding.Pull(t.Context(), embedding.DefaultModel, models, nil)
	if err != nil {
		t.Fatal(err)
	}
	return load(t, dir)
}

func TestDefaultModelMatchesTheReference(t *testing.T) {
	compare(t, defaultModel(t), embedding.DefaultModel)
}

func BenchmarkEmbed(b *testing.B) {
	m := defaultModel(b)
	document := strings.Repeat("list the open tickets of one customer, newest first. ", 4)
	for name, texts := range map[string][]string{
		"query":       {"find the open tickets of a customer"},
		"4-documents": {document, document, document, document},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := m.Embed(b.Context(), texts); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
