package workflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-gateway/patchbay/gateway/internal/suggest"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// gates returns the approve nodes.
func (g *Graph) gates() []*Node {
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return n.Type != Approve })
}

// weakenings says how next would let a step run with less approval than it needs in
// g. A step is known by what it does rather than by its id, so a copy counts as the
// step. Since no guarded action may be dropped, a series of changes of which each is
// free of weakenings is free of them too.
func (g *Graph) weakenings(next *Graph) []string {
	var found []string
	for _, gate := range g.gates() {
		kept := next.Node(gate.ID)
		if kept == nil || kept.ID != gate.ID || kept.Type != Approve {
			found = append(found, fmt.Sprintf("the approve node %q is removed", gate.ID))
			continue
		}
		for _, loss := range slices.Concat(gate.loosened(kept), g.bypasses(gate, next, kept)) {
			found = append(found, fmt.Sprintf("at the approve node %q, %s", gate.ID, loss))
		}
	}
	return found
}

// loosened says how a gate's own terms are weaker in next.
func (n *Node) loosened(next *Node) (losses []string) {
	was, now := n.Gate, next.Gate
	added := func(approver string) bool { return !slices.Contains(was.Approvers, approver) }
	if len(was.Approvers) > 0 && (len(now.Approvers) == 0 || slices.ContainsFunc(now.Approvers, added)) {
		losses = append(losses, "more people could approve")
	}
	if was.SeparateApprover && !now.SeparateApprover {
		losses = append(losses, "separate_approver is dropped")
	}
	if now.ExpiresIn != was.ExpiresIn && (now.ExpiresIn == 0 || was.ExpiresIn != 0 && now.ExpiresIn > was.ExpiresIn) {
		losses = append(losses, "expires_in is lengthened or dropped")
	}
	if preview := n.parameters.Get("preview"); !blank(preview) && preview.Text() != next.parameters.Get("preview").Text() {
		losses = append(losses, "the preview that the approver reads is changed")
	}
	return losses
}

// work identifies what a node does: an action, however it is spelt, or else the node.
func (n *Node) work() string {
	if n.Type == Action {
		return "action " + strings.ToLower(n.App) + " " + suggest.Fold(n.Operation)
	}
	return "node " + n.ID
}

// guarded returns the work that follows a gate's approval on some path.
func (n *Node) guarded() map[string]bool {
	work := map[string]bool{}
	for follower := range reach(n.Ports[PortApproved]) {
		work[follower.work()] = true
	}
	return work
}

// bypasses says how the work behind a gate of g could run in next without it.
func (g *Graph) bypasses(gate *Node, next *Graph, kept *Node) (losses []string) {
	was, now := gate.guarded(), kept.guarded()
	for _, n := range next.Nodes {
		// A step that already had a way round, such as for small amounts, keeps just that way.
		if was[n.work()] && n.needs[kept.place] != 1<<PortApproved && !g.reachesAlike(g.Node(n.ID), next, n) {
			losses = append(losses, fmt.Sprintf("%q could run without its approval, or on other terms", n.ID))
		}
	}
	for n := range reach(gate.Ports[PortApproved]) {
		if n.Type == Action && !now[n.work()] {
			losses = append(losses, fmt.Sprintf("the action of %q no longer follows it", n.ID))
		}
	}
	if len(was) > 0 && len(now) == 0 {
		losses = append(losses, "nothing follows an approval")
	}
	slices.Sort(losses)
	return losses
}

// reachesAlike reports whether a node of g and one of next do the same, and all that
// decides whether they run is the same.
func (g *Graph) reachesAlike(old *Node, next *Graph, n *Node) bool {
	if old == nil || canonical(g.Definition.Inputs) != canonical(next.Definition.Inputs) {
		return false
	}
	for _, earlier := range next.Nodes {
		if earlier != n && !n.after[earlier.place] {
			continue
		}
		if before := g.Node(earlier.ID); before == nil || before.behaviour() != earlier.behaviour() {
			return false
		}
	}
	return true
}

// behaviour spells out what a node does, and the ways into it.
func (n *Node) behaviour() string {
	var in []string
	for _, edge := range n.In {
		in = append(in, fmt.Sprintf("%q:%d", edge.From.ID, edge.Port))
	}
	slices.Sort(in)
	parameters := canonical(n.parameters.JSON())
	if n.Type == Approve {
		// Its terms are compared apart. A rejection that leads nowhere ends the run,
		// and so stops whatever waits for the gate at a join.
		parameters = fmt.Sprint(len(n.Ports[PortRejected]) == 0)
	}
	// Names matter only as far as they decide which node an expression reads.
	return fmt.Sprintf("%q %s %s %v %v %q %v %s", n.ID, n.Type, n.OnError, n.Retry, n.Timeout, n.reads, in, parameters)
}

// canonical spells JSON without regard to spacing or the order of names. Numbers keep
// their digits.
func canonical(doc sdk.JSON) string {
	doc = doc.Clone()
	// What cannot be formatted is compared as it is.
	_ = doc.Format(jsontext.ReorderRawObjects(true))
	return string(doc)
}
