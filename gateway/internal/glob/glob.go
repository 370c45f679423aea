// Package glob matches the patterns in which operators name apps and actions.
package glob

import "strings"

// Name reports whether name fits pattern, in which * stands for any text.
// Letter case is ignored.
func Name(pattern, name string) bool {
	parts := strings.Split(strings.ToLower(pattern), "*")
	rest, ok := strings.CutPrefix(strings.ToLower(name), parts[0])
	if !ok || len(parts) == 1 {
		return ok && rest == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}

// ID is [Name] for operationIds, in which the separators "._-/" also stand for
// each other: a vendor's documentation and its spec often differ in just that.
func ID(pattern, id string) bool { return Name(level(pattern), level(id)) }

func level(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || r == '/' {
			return '_'
		}
		return r
	}, name)
}
