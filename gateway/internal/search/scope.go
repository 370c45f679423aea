package search

import (
	"cmp"
	"slices"
)

// A scope is the documents that one query may see, numbered from 0. All that
// ranking knows of the collection comes from here.
type scope struct {
	groups []member
	// hidden marks the documents that [Query.Keep] refused.
	hidden []bool
	// visible counts the others.
	visible int
	// last is the group that was found last. Postings come in runs.
	last int
}

// A member is a group in a scope. Its documents are numbered from first.
type member struct {
	*group
	serial uint32
	first  int
}

func newScope(groups []*group, q Query) *scope {
	s, size := &scope{groups: make([]member, 0, len(groups))}, 0
	for _, g := range groups {
		if q.Groups != nil && !q.Groups(g.Name) {
			continue
		}
		before := s.visible
		s.hidden = slices.Grow(s.hidden[:size], len(g.Entries))
		for n := range g.Entries {
			keep := q.Keep == nil || q.Keep(g.Name, g.Entries[n].ID)
			if s.hidden = append(s.hidden, !keep); keep {
				s.visible++
			}
		}
		if s.visible > before {
			s.groups = append(s.groups, member{g, g.Serial, size})
			size = len(s.hidden)
		}
	}
	s.hidden = s.hidden[:size]
	return s
}

// find returns a group's place in s.groups.
func (s *scope) find(serial uint32) (int, bool) {
	if s.groups[s.last].serial == serial {
		return s.last, true
	}
	n, ok := slices.BinarySearchFunc(s.groups, serial, func(m member, serial uint32) int { return cmp.Compare(m.serial, serial) })
	if ok {
		s.last = n
	}
	return n, ok
}
