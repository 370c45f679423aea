// Package schema rewrites the schemas of Swagger 2.0 and OpenAPI 3 as compact
// JSON Schema 2020-12. References stay references, so the result grows with the
// spec and not with the paths through it.
package schema

import (
	"cmp"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/source"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/tree"
)

// The limits on the work for one spec, which references can multiply.
const (
	// MaxSteps bounds the schemas that are visited.
	MaxSteps = 10_000_000
	// MaxBytes bounds what is written.
	MaxBytes = 128 << 20
)

// A Converter converts the schemas of one spec.
type Converter struct {
	files *source.Set
	// modern says that schemas are JSON Schema already, as from OpenAPI 3.1.
	modern bool
	broken func(error)

	names   map[definition]string
	taken   map[string]int
	pending []definition
	heirs   map[tree.Node][]tree.Member
	outline map[tree.Node][]tree.Member
	buffer  []byte
	steps   int
	written int
}

// A definition is a schema that is referred to. A parent of discriminated
// schemas has two: the union of its heirs, and the base that they build on.
type definition struct {
	node tree.Node
	base bool
}

// New returns a converter. It passes each reference that leads nowhere to
// broken, and accepts any value in its place.
func New(files *source.Set, modern bool, broken func(error)) *Converter {
	return &Converter{
		files: files, modern: modern, broken: broken,
		names: map[definition]string{}, taken: map[string]int{}, outline: map[tree.Node][]tree.Member{},
	}
}

// Exhausted reports that a limit is passed, and results are incomplete.
func (c *Converter) Exhausted() bool { return c.steps > MaxSteps || c.written > MaxBytes }

func (c *Converter) step() bool {
	c.steps++
	return !c.Exhausted()
}

// Convert converts a schema. It returns nil if there is none.
func (c *Converter) Convert(n tree.Node) sdk.JSON { return c.convert(n, mode{}) }

// Parameter converts the schema that a Swagger parameter has among its own keys.
func (c *Converter) Parameter(n tree.Node) sdk.JSON { return c.convert(n, mode{bare: true}) }

func (c *Converter) convert(n tree.Node, m mode) sdk.JSON {
	if !n.Exists() {
		return nil
	}
	c.buffer = c.write(c.buffer[:0], n, m)
	c.written += len(c.buffer)
	return append(sdk.JSON(nil), c.buffer...)
}

// Definitions returns every schema that those converted so far can reach.
func (c *Converter) Definitions() map[string]sdk.JSON {
	all := map[string]sdk.JSON{}
	for i := 0; i < len(c.pending); i++ {
		d := c.pending[i]
		if heirs := c.heirsOf(d.node); len(heirs) > 0 && !d.base && !hasUnion(d.node) {
			all[c.names[d]] = c.writeHeirs(nil, d.node, heirs)
		} else {
			all[c.names[d]] = c.convert(d.node, mode{defining: d})
		}
	}
	return all
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// appendRef appends the quoted reference to a definition.
func (c *Converter) appendRef(out []byte, d definition, written string) []byte {
	name, ok := c.names[d]
	if !ok {
		name = cmp.Or(strings.Trim(unsafeInName.ReplaceAllString(nameIn(written), "_"), "_"), "Schema")
		if d.base {
			name += ".base"
		}
		for stem := name; c.taken[name] > 0; name = stem + "_" + strconv.Itoa(c.taken[stem]) {
			c.taken[stem]++
		}
		c.names[d], c.taken[name] = name, 1
		c.pending = append(c.pending, d)
	}
	return append(append(append(out, `"#/$defs/`...), name...), '"')
}

// nameIn returns the last name in a reference: the key, or else the file.
func nameIn(ref string) string {
	file, fragment, _ := strings.Cut(ref, "#")
	if fragment = strings.Trim(fragment, "/"); fragment != "" {
		return path.Base(fragment)
	}
	return strings.TrimSuffix(path.Base(file), path.Ext(file))
}

// follow returns what n refers to, or n. It reports a broken reference.
func (c *Converter) follow(n tree.Node) tree.Node {
	end, err := c.files.Follow(n)
	if err != nil {
		c.broken(err)
	}
	return end
}
