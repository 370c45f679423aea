package access

import "slices"

// Owner is the user who keeps the workspace.
const Owner = "owner"

// A Caller is someone who has proved who they are.
type Caller struct {
	User   string
	Groups []string
	// KeyID names the API key that was shown, if one was.
	KeyID string
	// Agents are those that the caller may use. Nil means all.
	Agents []string

	// Admin may do everything. Approve decides held calls, and Publish makes
	// contexts and skills that other people's models read.
	Admin, Approve, Publish bool
}

// Local is the caller over stdio. It acts for the owner, but it is an AI client,
// so it may not approve or administer.
func Local() Caller { return Caller{User: Owner} }

// Admin is the holder of the admin key, and the operator at the command line.
func Admin() Caller { return Caller{User: Owner, Admin: true, Approve: true, Publish: true} }

// MayUse reports whether the caller may work through an agent.
func (c Caller) MayUse(agent string) bool { return c.Agents == nil || slices.Contains(c.Agents, agent) }
