package search

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// A Query is a request in a person's or a model's own words.
type Query struct {
	Text string
	// Limit is the most hits to return. 0 means all that fit.
	Limit int
	// Groups and Keep choose what is searched; nil allows all. What they refuse
	// has no effect on the answer, not even on its scores.
	Groups func(name string) bool
	Keep   func(group, id string) bool
	// Explain fills in [Hit.Why].
	Explain bool
}

// A Hit is a document that fits a query.
type Hit struct {
	Group, ID string
	// Score orders the hits of one query.
	Score float64
	// Why lists what the score is made of, a line for each part.
	Why []string
}

type found struct {
	Hit
	place int
}

// Search returns the documents that fit a query, the best first. It returns
// none if nothing fits.
func (i *Index) Search(ctx context.Context, q Query) ([]Hit, error) {
	found, err := i.search(ctx, q)
	hits := make([]Hit, len(found))
	for n, f := range found {
		hits[n] = f.Hit
	}
	return hits, err
}

func (i *Index) search(_ context.Context, q Query) ([]found, error) {
	groups, r, err := i.snapshot()
	if err != nil {
		return nil, err
	}
	defer r.close()
	visible, total := map[uint32]*group{}, 0.0
	for _, g := range groups {
		if q.Groups == nil || q.Groups(g.Name) {
			visible[g.Serial] = g
			total += float64(len(g.Entries))
		}
	}
	scores := map[ref]float64{}
	terms, _ := stemmer{}.terms(q.Text)
	for _, term := range append(terms, exactTerm(q.Text)) {
		weights := map[ref]float64{}
		err := r.postings(term, func(at ref, c counts) {
			if g := visible[at.serial]; g != nil && (q.Keep == nil || q.Keep(g.Name, g.Entries[at.place].ID)) {
				weights[at] = float64(c.in(inText)+c.in(inArguments))/3 + float64(2*c.in(inTitle)+c.in(inID)+c.in(inRoute)+c.in(inTopic))
			}
		})
		if err != nil {
			return nil, err
		}
		for at, w := range weights {
			if term[0] == '=' {
				scores[at] += 100
			}
			scores[at] += math.Log(1+total/float64(len(weights))) * w / (w + 1.2)
		}
	}
	var all []found
	for at, score := range scores {
		g := visible[at.serial]
		all = append(all, found{Hit{Group: g.Name, ID: g.Entries[at.place].ID, Score: score}, int(at.place)})
	}
	slices.SortFunc(all, func(a, b found) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Group, b.Group), cmp.Compare(a.place, b.place))
	})
	return all[:min(len(all), cmp.Or(q.Limit, len(all)))], nil
}
