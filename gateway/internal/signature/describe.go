package signature

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-gateway/patchbay/gateway/internal/suggest"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// pathResponse starts the paths into an action's output.
const pathResponse = "$response"

// Parameters describes the arguments by name in about budget bytes. Required
// ones are always named. What is left out is marked with a "schema_path" for
// [Signature.Part].
func (s *Signature) Parameters(budget int) sdk.JSON {
	return sdk.JSON(s.argumentsEntry().fit(budget))
}

// Response outlines the output in about budget bytes, in the form of an
// example whose values are type names. It returns nil if nothing is known.
func (s *Signature) Response(budget int) sdk.JSON {
	root := s.responseEntry()
	if root.view.typeName == "any" && !root.hasParts() {
		return nil
	}
	return sdk.JSON(root.fit(budget))
}

// Part describes what a cut marker's path names: names joined by dots, with
// arrays passed through, and perhaps "@N" to skip the first N fields or values.
func (s *Signature) Part(path string, budget int) (sdk.JSON, error) {
	var at *entry
	rest, isResponse := strings.CutPrefix(path, pathResponse)
	if isResponse {
		at = s.responseEntry()
	} else {
		at = s.argumentsEntry()
	}
	for depth := 0; rest != ""; depth++ {
		if skip, err := strconv.Atoi(rest[1:]); rest[0] == '@' && err == nil && skip >= 0 {
			at.leaf().skip = skip
			break
		}
		rest = strings.TrimPrefix(rest, ".")
		parts := map[string]*entry{}
		var next *entry
		for _, part := range at.leaf().parts() {
			parts[part.name] = part
			// Names may hold dots themselves, so the longest that fits is taken.
			tail, ok := strings.CutPrefix(rest, part.name)
			if ok && (tail == "" || tail[0] == '.' || tail[0] == '@') && (next == nil || len(part.name) > len(next.name)) {
				next = part
			}
		}
		if next == nil || depth > maxDepth {
			name, _, _ := strings.Cut(rest, ".")
			err := sdk.Errorf(sdk.CodeNotFound, "the action's schema has no part %q", clip(path, maxListed))
			err.Field, err.Suggestions = "schema_path", suggest.Near(name, maps.Keys(parts))
			return nil, err.WithHint("give a path as it appears in the action's full description")
		}
		at, rest = next, rest[len(next.name):]
	}
	// What was cut as a repeat of an outer part is now the outermost.
	at.parent = nil
	return sdk.JSON(at.fit(budget)), nil
}

func (s *Signature) responseEntry() *entry {
	doc := newDocument(s.action.Output, s.schemas)
	return newEntry(&entry{outline: true}, pathResponse, doc.node(doc.root).shape())
}

func (s *Signature) argumentsEntry() *entry {
	l := s.layout()
	root := &entry{listed: true}
	for _, arg := range l.arguments() {
		e := newEntry(root, arg.label(), arg.node.shape())
		e.required = arg.needed && !arg.follows
		e.description = cmp.Or(arg.description, e.description)
		switch {
		case arg.follows:
			e.description = "Defaults to " + arg.name + ". " + e.description
		case arg.required && !arg.needed:
			e.description = "Required if a body is sent. " + e.description
		case arg.name == "" && l.takesObject():
			e.description = "Any fields, here or flat. " + e.description
		}
		root.children = append(root.children, e)
	}
	if len(l.view.objects) > 1 && len(l.fields) > 0 {
		e := newEntry(root, groupBody, l.body.shape())
		e.description, e.hides, e.urgent = "The fields, here or flat, must fit one variant.", l.locks, true
		if e.children = slices.DeleteFunc(e.parts(), func(part *entry) bool { return !part.variant }); len(e.children) > 0 {
			root.children = append(root.children, e)
		}
	}
	if l.paged {
		e := newEntry(root, keyPages, l.doc.node(pagesSchema).shape())
		e.urgent = true
		root.children = append(root.children, e)
	}
	root.sort()
	return root
}

// An entry is a schema in a description, and how much of it is shown.
type entry struct {
	parent     *entry
	name, path string
	// shape is nil for the list of an action's arguments.
	shape       *shape
	view        overview
	description string
	required    bool
	// urgent puts an optional entry ahead of the others.
	urgent bool
	// variant says that the entry is one form of its parent, not a field.
	variant bool
	// outline says that it is part of a response.
	outline bool
	// hides names fields to leave out.
	hides func(name string) bool

	// item describes an array's items. Children are the fields and variants,
	// once listed.
	item     *entry
	children []*entry
	listed   bool

	// skip is how many children or values an earlier answer has covered. Of the
	// children after them, shown are described and named more are named.
	skip, shown, named int
	open               bool
	// words and values are the bytes allowed to the description and the enum.
	words, values int
}

func newEntry(parent *entry, name string, s *shape) *entry {
	e := &entry{
		parent: parent, name: name, path: strings.TrimPrefix(parent.path+"."+name, "."),
		outline: parent.outline, words: shortWords, values: shortValues,
	}
	e.take(s, 0)
	return e
}

func (e *entry) take(s *shape, nesting int) {
	const maxNesting = 3 // An array may be its own item.
	e.shape, e.view, e.description = s, s.overview(), unquote(s.description)
	// A description that is one variant's own would mislead, unless all agree.
	if e.description == "" {
		var texts []string
		for _, v := range s.variants() {
			if v.description != "" {
				texts = append(texts, v.description)
			}
		}
		if len(texts) > 0 && (len(e.view.objects) < 2 || len(distinct(texts)) == 1) {
			e.description = unquote(texts[0])
		}
	}
	if e.view.items != nil && nesting < maxNesting {
		e.item = &entry{parent: e, path: e.path, outline: e.outline, values: shortValues}
		if e.hasFields() {
			// Both forms have parts, so the items need a path of their own.
			e.item.name, e.item.path = "[]", e.path+".[]"
		}
		e.item.take(e.view.items.shape(), nesting+1)
	}
}

// leaf passes through arrays, to the entry that has the fields or the values.
func (e *entry) leaf() *entry {
	for e.item != nil && e.item.name == "" {
		e = e.item
	}
	return e
}

func (e *entry) hasFields() bool {
	return e.shape == nil || e.view.others != nil || slices.ContainsFunc(e.view.objects, func(v *shape) bool {
		return slices.ContainsFunc(v.properties, func(properties string) bool { return len(properties) > len("{}") })
	})
}

func (e *entry) hasParts() bool { return e.leaf().hasFields() }

// repeats reports whether the entry lies inside the very schema that it describes.
func (e *entry) repeats() bool {
	if e.shape == nil || e.variant {
		return false
	}
	for outer := e.parent; outer != nil; outer = outer.parent {
		if outer.shape == e.shape || outer.shape != nil && len(e.shape.properties) > 0 && slices.Equal(outer.shape.properties, e.shape.properties) {
			return true
		}
	}
	return false
}

// parts lists the entry's fields and variants.
func (e *entry) parts() []*entry {
	if e.listed {
		return e.children
	}
	e.listed = true
	view := e.view.withFields()
	// An outline merges the variants: a projection may meet any of them.
	split := len(view.objects) > 1 && !e.outline
	common := map[string]bool{}
	for _, f := range view.fields {
		if split && !view.shares(f) {
			continue
		}
		common[f.name] = true
		if e.hides != nil && e.hides(f.name) || e.outline && f.node.shape().writeOnly || !e.outline && !f.writable() {
			continue
		}
		child := newEntry(e, f.name, f.node.shape())
		child.required = f.required && !e.outline
		e.children = append(e.children, child)
	}
	if view.others != nil && !split {
		e.children = append(e.children, newEntry(e, "*", view.others.shape()))
	}
	if e.item != nil && e.item.name != "" {
		e.children = append(e.children, e.item)
		e.item.words = shortWords
	}
	e.sort()
	if split {
		e.addVariants(common)
	}
	return e.children
}

func (e *entry) addVariants(common map[string]bool) {
	taken := maps.Clone(common)
	for i, v := range e.view.objects {
		name := cmp.Or(v.tag, v.name)
		for _, f := range v.links().fields {
			if f.name != v.tagKey && (v.tagKey != "" || !f.required) || e.hides != nil && e.hides(f.name) {
				continue
			}
			if values := f.node.shape().values; len(values) == 1 {
				name = cmp.Or(unquote(values[0]), name)
				break
			}
		}
		if name == "" || taken[name] || len(name) > maxEcho {
			name = strconv.Itoa(i + 1)
		}
		taken[name] = true
		child := newEntry(e, name, v)
		child.variant, child.item = true, nil
		child.hides = func(name string) bool { return common[name] || e.hides != nil && e.hides(name) }
		if v.tag != "" || len(child.parts()) > 0 {
			e.children = append(e.children, child)
		}
	}
}

// sort puts the children in the order in which they get room. An outline keeps
// the response's own order.
func (e *entry) sort() {
	rank := func(child *entry) int {
		switch {
		case e.outline || child.required:
			return 0
		case child.urgent:
			return 1
		case child.shape.deprecated:
			return 3
		}
		return 2
	}
	slices.SortStableFunc(e.children, func(a, b *entry) int { return rank(a) - rank(b) })
}
