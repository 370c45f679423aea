// Package embedding turns text into vectors that lie close together when the
// texts mean the same, with a model that runs in this process or with an
// OpenAI-compatible endpoint.
package embedding

import "context"

// DefaultModel is the Hugging Face model that is pulled when none is named.
const DefaultModel = "sentence-transformers/all-MiniLM-L6-v2"

// An Embedder makes vectors. Its methods may be called concurrently.
type Embedder interface {
	// ID names the vector space: vectors compare only if their IDs are equal.
	ID() string
	// Embed returns a unit vector for each text.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}
