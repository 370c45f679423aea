package search

import (
	"cmp"
	"hash/fnv"
	"math"
	"strings"

	"github.com/patchbay-gateway/patchbay/gateway/internal/suggest"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// A Document is one thing that can be found. Only ID is required.
type Document struct {
	// ID is unique within its group. Title is one line, and Text may be long.
	ID, Title, Text string
	// Route and Resource are as in [sdk.Action].
	Route, Resource string
	Type            sdk.ActionType
	// Fields are the names of an action's arguments.
	Tags, Fields []string
	// Rating runs from 1, the best, to 10. 0 means 3.
	Rating     int
	Deprecated bool
}

// A Group is a set of documents that are replaced together, such as an app's actions.
type Group struct {
	// Name and Title let a query name the group.
	Name, Title string
	// Version changes whenever the documents do.
	Version string
	// Documents is called when Version is not the one indexed, and later, from
	// another goroutine, if texts are needed for embedding.
	Documents func() ([]Document, error)
}

// textBytes is how much of any one part of a document is indexed.
const textBytes = 64 << 10

// A field is a part of a document with a weight of its own.
type field int

const (
	inText field = iota
	inTitle
	inID
	inRoute
	inTopic
	inArguments
	fields
)

func (f field) String() string {
	return [fields]string{"text", "title", "id", "route", "resource or tags", "arguments"}[f]
}

// counts is how often a term occurs in each field of a document, up to 7. The
// index keeps it as the term's frequency, so one posting serves all fields.
type counts uint32

func (c counts) in(f field) uint32 { return uint32(c) >> (3 * f) & 7 }

func (c counts) plus(f field) counts {
	if c.in(f) == 7 {
		return c
	}
	return c + 1<<(3*f)
}

// An entry is what stays in memory of a document. Its JSON form is stored in
// the index.
type entry struct {
	ID         string         `json:"i"`
	Type       sdk.ActionType `json:"t,omitzero"`
	Rating     uint8          `json:"r"`
	Deprecated bool           `json:"d,omitzero"`
	// Lengths are the numbers of terms in the fields.
	Lengths [fields]uint8 `json:"l"`
}

// digest prepares a document for the index.
func (s stemmer) digest(d *Document) (entry, map[string]counts) {
	e := entry{ID: d.ID, Type: d.Type, Rating: uint8(min(max(cmp.Or(d.Rating, 3), 1), 10)), Deprecated: d.Deprecated}
	found := map[string]counts{exactTerm(d.ID): 1}
	if d.Route != "" {
		found[exactTerm(d.Route)] = 1
	}
	for f, text := range [fields]string{
		inText: d.Text, inTitle: d.Title, inID: d.ID, inRoute: d.Route,
		inTopic:     d.Resource + " " + strings.Join(d.Tags, " "),
		inArguments: strings.Join(d.Fields, " "),
	} {
		terms, extras := s.terms(clip(text, textBytes))
		e.Lengths[f] = uint8(min(len(terms), math.MaxUint8))
		for _, term := range append(terms, extras...) {
			found[term] = found[term].plus(field(f))
		}
	}
	return e, found
}

// exactTerm stands for a whole id or route, whatever its case and separators.
func exactTerm(name string) string {
	h := fnv.New64a()
	h.Write([]byte(suggest.Fold(strings.TrimSpace(name))))
	return string(h.Sum([]byte{'='}))
}
