package genui

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// chart refuses keys that would leave a chart empty, where its rows are known. One
// series of several may well have no values.
func (c *checker) chart(at place, props gjson.Result) {
	data := props.Get("data")
	rows := &node{Result: data}
	if path := member(data, "$state"); path.Type == gjson.String {
		if c.changes(path.Str) {
			return
		}
		rows = c.root.at(path.Str)
	}
	known := rows.columns()
	usable := func(key gjson.Result) bool {
		first, _, _ := strings.Cut(key.Str, ".")
		return key.Type != gjson.String || known[key.Str] || known[first]
	}
	for _, axis := range []string{"x", "y"} {
		if keys := props.Get(axis).Array(); len(known) > 0 && len(keys) > 0 && !slices.ContainsFunc(keys, usable) {
			c.unknown(at.into(axis).field, "data key", keys[0].Str, maps.Keys(known))
		}
	}
}

// columns returns the keys that the objects of a list have between them.
func (n *node) columns() map[string]bool {
	if n.keys == nil {
		n.keys = map[string]bool{}
		for _, row := range items(n.Result) {
			for key := range members(row) {
				n.keys[key] = true
			}
		}
	}
	return n.keys
}
