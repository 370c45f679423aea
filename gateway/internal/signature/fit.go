package signature

import "slices"

// The bytes first allowed to a description and to an enum. What room is left at
// the end goes to lengthen them.
const (
	shortWords  = 70
	shortValues = 100
)

// fit renders the entry in about budget bytes. It names the fields first, then
// opens nested parts from the top down, and lastly lengthens text.
func (e *entry) fit(budget int) string {
	top := e.leaf()
	if e.shape != nil {
		e.words = budget / 4
		top.values = budget / 2
	}
	room := budget - len(e.render())
	if top.hasFields() {
		room -= top.openSome(room, true)
	}
	all := []*entry{top}
	for level := top.visible(); len(level) > 0; {
		all = append(all, level...)
		level, room = openLevel(level, room)
	}
	for _, scale := range []int{1, 3, 10, 100} {
		for _, part := range all {
			if leaf := part.leaf(); room > 0 && !e.outline {
				room -= part.grow(room, &part.words, scale*shortWords)
				room -= leaf.grow(room, &leaf.values, scale*shortValues)
			}
		}
	}
	return e.render()
}

// openLevel opens the entries that fit, and returns what that brings into view.
func openLevel(level []*entry, room int) (next []*entry, left int) {
	// minRoom is about the least that opening anything takes.
	const minRoom = 40
	level = slices.DeleteFunc(slices.Clone(level), func(e *entry) bool { return !e.hasParts() || e.leaf().repeats() })
	// In a response, the list is what a projection is after.
	rank := func(e *entry) int {
		if e.required || e.variant || e.outline && e.item != nil {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(level, func(a, b *entry) int { return rank(a) - rank(b) })
	// All get their fields named before any gets them described.
	for i, e := range level {
		if room < minRoom {
			break
		}
		leaf := e.leaf()
		before := len(leaf.render())
		for _, part := range leaf.parts() {
			part.words = 0
		}
		leaf.open, leaf.shown = true, len(leaf.children)
		cost := len(leaf.render()) - before
		if cost > room {
			leaf.open, leaf.shown, cost = false, 0, 0
			if share := room * 2 / (len(level[i:min(i+2, len(level))]) + 1); rank(e) == 0 && share > 5*minRoom {
				cost = leaf.openSome(share, false)
			}
		}
		room -= cost
		next = append(next, leaf.visible()...)
	}
	for _, e := range next {
		if e.required && !e.outline {
			room -= e.grow(room, &e.words, shortWords)
		}
	}
	return next, room
}

// visible returns the children that are described.
func (e *entry) visible() []*entry { return e.rest()[:e.shown] }

// rest returns the children that no earlier answer has covered.
func (e *entry) rest() []*entry { return e.children[min(e.skip, len(e.children)):] }

// openSome shows as many children as fit, names more, and returns the bytes
// spent. With insist, it shows at least one, and all of an action's required
// arguments.
func (e *entry) openSome(room int, insist bool) int {
	before := len(e.render())
	e.parts()
	e.open = true
	rest, least := e.rest(), 0
	for i, child := range rest {
		if insist && (i == 0 || e.shape == nil && child.required) {
			least++
		}
	}
	fits := func() bool { return len(e.render())-before <= room }
	if e.shown = least; !fits() {
		for _, child := range rest {
			child.words, child.values = 0, 0
		}
	}
	// Names are cheap and let a caller ask, so room is kept for them. To write a
	// projection, they are nearly all that it takes.
	kept := room / 2
	if e.outline {
		kept = room * 2 / 3
	}
	names := make([]int, len(rest)+1)
	for i, child := range slices.Backward(rest) {
		names[i] = names[i+1] + len(child.name) + len(`"",`)
	}
	for used := len(e.render()) - before; e.shown < len(rest); e.shown++ {
		child := rest[e.shown]
		used += len(child.name) + len(child.render()) + len(`"":,`)
		if used+min(names[e.shown+1], kept) > room {
			break
		}
	}
	for e.shown > least && !fits() {
		e.shown--
	}
	if e.shown < len(rest) {
		spare := room - (len(e.render()) - before) - len(`"names":[],`)
		for e.shown+e.named < len(rest) && names[e.shown]-names[e.shown+e.named+1] <= spare {
			e.named++
		}
	}
	return len(e.render()) - before
}

// grow raises one of the entry's allowances if the result fits, and returns the
// bytes spent.
func (e *entry) grow(room int, allowance *int, to int) int {
	was := *allowance
	if e.shape == nil || to <= was {
		return 0
	}
	before := len(e.head())
	*allowance = to
	if cost := len(e.head()) - before; cost <= room {
		return cost
	}
	*allowance = was
	return 0
}
