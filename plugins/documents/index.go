package documents

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/patchbay-gateway/patchbay/plugins/documents/internal/library"
	"github.com/patchbay-gateway/patchbay/plugins/documents/internal/passage"
	"github.com/patchbay-gateway/patchbay/sdk"
)

const (
	// indexBytes bounds the indexes that are kept in memory, counting vectorBytes for each passage.
	indexBytes  = 384 << 20
	vectorBytes = 1536
	// embedTime is how long one call goes on embedding passages, embedBatch at a time.
	embedTime  = 15 * time.Second
	embedBatch = 64
	// probe is embedded with each query. Its vector tells whether the model has changed.
	probe = "A sentence that stands for the model."
)

// An indexed is a document's text, ready to be ranked.
type indexed struct {
	words *passage.Index
	// digest and item say where its vectors are in the cache.
	digest, item string

	mu      sync.Mutex
	vectors vectors
}

// vectors are those of a document's first passages, from the model that gave Probe.
type vectors struct {
	Probe    []float32
	Passages [][]float32
}

func (x *indexed) size() int { return x.words.Size + vectorBytes*len(x.words.Passages) }

// indexes holds those that were used last.
type indexes struct {
	mu    sync.Mutex
	kept  *simplelru.LRU[string, *indexed]
	bytes int
}

func newIndexes() *indexes {
	all := new(indexes)
	all.kept, _ = simplelru.NewLRU(math.MaxInt, func(_ string, x *indexed) { all.bytes -= x.size() })
	return all
}

func (all *indexes) get(key string) (*indexed, bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.kept.Get(key)
}

func (all *indexes) add(key string, x *indexed) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.kept.Remove(key)
	all.kept.Add(key, x)
	for all.bytes += x.size(); all.bytes > indexBytes; {
		all.kept.RemoveOldest()
	}
}

// index goes by the text and not the file, as the text grows when scans are read.
func (r request) index(d *reading, stems passage.Stemmer) *indexed {
	var text []byte
	for _, part := range d.Parts {
		text = fmt.Appendf(text, "%d\f%s\f", part.Page, part.Text)
	}
	item := "vectors-1-" + library.Digest(text)
	x, ok := r.indexes.get(d.Digest + item)
	if !ok {
		x = &indexed{words: passage.NewIndex(d.Parts, stems), digest: d.Digest, item: item}
		r.indexes.add(d.Digest+item, x)
	}
	return x
}

// rank orders the passages of some documents. The note says if any went by words alone.
func (r request) rank(ctx context.Context, query string, documents []*indexed) (hits []passage.Hit, note string) {
	sources := make([]passage.Source, len(documents))
	asked, err := r.host.Embed(ctx, []string{query, probe})
	passages, embedded, deadline := 0, 0, time.Now().Add(embedTime)
	for n, x := range documents {
		if sources[n].Index = x.words; err == nil {
			sources[n].Vectors, err = r.embed(ctx, x, asked[1], deadline)
		}
		passages, embedded = passages+len(x.words.Passages), embedded+len(sources[n].Vectors)
	}
	if err != nil {
		for n := range sources {
			sources[n].Vectors = nil
		}
		return passage.Rank(query, nil, sources), "Matched by words, not by meaning: " + sdk.AsError(err, "").Message + "."
	}
	if embedded < passages {
		note = fmt.Sprintf("%d of %d passages were matched by words alone. Each search embeds more of them.", passages-embedded, passages)
	}
	return passage.Rank(query, asked[0], sources), note
}

// embed returns a document's vectors, having added to them until the deadline.
func (r request) embed(ctx context.Context, x *indexed, model []float32, deadline time.Time) ([][]float32, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	current := func() bool { return passage.Cosine(x.vectors.Probe, model) > 0.9999 }
	if !current() {
		if x.vectors = (vectors{}); !r.cache.Get(x.digest, x.item, &x.vectors) || !current() {
			x.vectors = vectors{Probe: model}
		}
	}
	had := len(x.vectors.Passages)
	defer func() {
		if len(x.vectors.Passages) > had {
			r.cache.Put(x.digest, x.item, x.vectors)
		}
	}()
	for batch := range slices.Chunk(x.words.Passages[min(had, len(x.words.Passages)):], embedBatch) {
		if time.Now().After(deadline) {
			break
		}
		texts := make([]string, len(batch))
		for n, p := range batch {
			texts[n] = p.Gist()
		}
		more, err := r.host.Embed(ctx, texts)
		if err != nil {
			return nil, err
		}
		x.vectors.Passages = append(x.vectors.Passages, more...)
	}
	return x.vectors.Passages, nil
}
