package roster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/patchbay-gateway/patchbay/gateway/internal/agent"
	"github.com/patchbay-gateway/patchbay/gateway/internal/catalog"
	"github.com/patchbay-gateway/patchbay/gateway/internal/glob"
	"github.com/patchbay-gateway/patchbay/gateway/internal/invoke"
	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/suggest"
)

// Unmatched reports an agent's names and patterns that match no app, action or tool.
// They have no effect, so a misspelt restriction allows. What may match in an app
// that has not loaded is passed over.
func (k Known) Unmatched(a *agent.Agent, snapshot *catalog.Snapshot) error {
	var p problems
	for i, pattern := range a.Apps {
		if pattern != "*" && !slices.ContainsFunc(k.Apps(), func(app string) bool { return glob.Name(pattern, app) }) {
			p.add(fmt.Sprintf("apps.%d", i), fmt.Sprintf("there is no app %q", pattern), suggest.Near(pattern, slices.Values(k.Apps()))...)
		}
	}
	for _, app := range slices.Sorted(maps.Keys(a.Actions)) {
		if actions, loaded := k.actions(a, snapshot, app); loaded {
			k.unmatched(&p, "actions."+app, a.Actions[app], actions)
		}
	}
	for _, app := range slices.Sorted(maps.Keys(a.Required)) {
		if actions, loaded := k.actions(a, snapshot, app); loaded {
			k.unmatched(&p, "required."+app, a.Required[app], actions)
		}
	}
	for i, rule := range a.Policy {
		app := cmp.Or(rule.App, "*")
		actions, loaded := k.actions(a, snapshot, app)
		if glob.Name(app, invoke.OwnApp) {
			for _, tool := range k.Governed() {
				actions = append(actions, &catalog.Action{ID: tool, Origin: tool})
			}
		}
		if loaded {
			k.unmatched(&p, fmt.Sprintf("policy.%d.actions", i), rule.Actions, actions)
		}
	}
	if actions, loaded := k.actions(a, snapshot, "*"); loaded && len(a.Tools) > 0 {
		tools := slices.Clone(k.Tools())
		for _, action := range actions {
			if action.Tool != "" {
				tools = append(tools, action.Tool)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(a.Tools)) {
			if !slices.Contains(tools, name) {
				p.add("tools."+name, "there is no such tool, so this has no effect", suggest.Near(name, slices.Values(tools))...)
			}
		}
	}
	return sdk.JoinInvalid(sdk.Invalid(p...), k.admit(a))
}

// actions returns those of the agent's apps that fit a pattern, if all have loaded.
func (k Known) actions(a *agent.Agent, snapshot *catalog.Snapshot, pattern string) (actions []*catalog.Action, loaded bool) {
	for _, name := range k.Apps() {
		if !glob.Name(pattern, name) || !agent.Chooses(a.Apps, name) {
			continue
		}
		app := snapshot.App(name)
		if app == nil || app.Plugin == nil {
			return nil, false
		}
		actions = append(actions, app.Actions...)
	}
	return actions, true
}

func (k Known) unmatched(p *problems, field string, patterns []string, actions []*catalog.Action) {
	if len(actions) == 0 { // it is the app that is missing
		return
	}
	for i, pattern := range patterns {
		if slices.ContainsFunc(actions, func(action *catalog.Action) bool { return action.Matches(pattern) }) {
			continue
		}
		at := fmt.Sprintf("%s.%d", field, i)
		if slices.Contains(k.Tools(), pattern) {
			p.add(at, fmt.Sprintf("this has no effect on the tool %s; switch it off with tools: {%[1]s: false}", pattern))
			continue
		}
		p.add(at, fmt.Sprintf("no action matches %q, so it has no effect", pattern),
			suggest.Near(pattern, func(yield func(string) bool) {
				for _, action := range actions {
					if !yield(action.ID) {
						return
					}
				}
			})...)
	}
}
