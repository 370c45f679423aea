package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/catalog"
	"github.com/patchbay-gateway/patchbay/gateway/internal/control"
	"github.com/patchbay-gateway/patchbay/gateway/internal/discovery"
	"github.com/patchbay-gateway/patchbay/sdk"
)

const (
	// mostActions bounds a list of actions, and mostFindings each part of an import report.
	mostActions  = 30
	mostFindings = 200
)

// An appView is an app as one visitor may see it. Only an admin's has the import
// report, which names files and actions that an agent may hide.
type appView struct {
	control.App
	Description string
	// Reachable says that the visitor's agent has the app.
	Reachable bool
}

// apps lists every app for an admin, and for others those of their agent.
func (v *visit) apps(actor *access.Actor) (apps []appView, status control.Status, err error) {
	if status, err = v.Status(v.ctx, control.StatusRequest{}); err != nil {
		return nil, status, err
	}
	snapshot := v.Catalog.Peek()
	for _, report := range status.Apps {
		app := snapshot.App(report.Name)
		if app == nil {
			continue
		}
		view := appView{App: report, Description: app.About.Description, Reachable: actor.Agent.HasApp(app)}
		if !actor.Admin {
			view.App = control.App{Name: app.Name, Kind: report.Kind, Title: report.Title, State: report.State}
			for range actor.Actions(app) {
				view.Actions++
			}
		}
		if view.Reachable || actor.Admin {
			apps = append(apps, view)
		}
	}
	if !actor.Admin {
		status = control.Status{}
	}
	return apps, status, nil
}

// A found is the answer to a search for actions.
type found struct {
	Query   string
	Actions []discovery.Action
	// More says that the list may have been cut.
	More bool
}

func (v *visit) search(actor *access.Actor, app string) (f found, err error) {
	f.Query = v.field("q")
	f.Actions, _, err = v.Directory.Search(v.ctx, actor, discovery.Query{Text: f.Query, App: app, MaxResults: mostActions, Level: discovery.Summary})
	f.More = len(f.Actions) == mostActions
	return f, err
}

// appTools are those with which a client learns of apps and actions.
func appTools() []string { return []string{"search_actions", "list_actions"} }

func (v *visit) appsPage() error {
	var page struct {
		Apps    []appView
		Status  control.Status
		Actions int
		Found   found
	}
	if len(v.Agents.Names(v.caller)) == 0 { // someone who only approves
		return v.redirect(at("approvals"))
	}
	actor, err := v.actor(appTools()...)
	if err != nil {
		return err
	}
	if page.Apps, page.Status, err = v.apps(actor); err != nil {
		return err
	}
	for _, app := range page.Apps {
		page.Actions += app.Actions
	}
	if v.field("q") != "" {
		page.Found, err = v.search(actor, "")
	}
	return v.show("apps", "Apps", page, err)
}

// A findings is one part of an import report.
type findings struct {
	Title string
	Shown []sdk.Finding
	Total int
}

func (v *visit) appPage() error {
	var page struct {
		appView
		Found  found
		Report []findings
		Pages  []pageLink
		// Connects says that the visitor can connect an account.
		Connects bool
	}
	actor, err := v.actor(appTools()...)
	if err != nil {
		return err
	}
	apps, _, err := v.apps(actor)
	if err != nil {
		return err
	}
	name := v.r.PathValue("app")
	i := slices.IndexFunc(apps, func(app appView) bool { return strings.EqualFold(app.Name, name) })
	if i < 0 {
		return sdk.Errorf(sdk.CodeNotFound, "there is no app %.100q", name)
	}
	page.appView = apps[i]
	for _, part := range []findings{
		{Title: "Settings without effect", Shown: page.Mistakes}, {Title: "Skipped", Shown: page.Skipped}, {Title: "Warnings", Shown: page.Warnings},
	} {
		if part.Total = len(part.Shown); part.Total > 0 {
			part.Shown = part.Shown[:min(part.Total, mostFindings)]
			page.Report = append(page.Report, part)
		}
	}
	if page.Reachable && page.State != control.Broken {
		app, err := v.app(actor)
		if err != nil {
			return err
		}
		if page.Found, err = v.search(actor, page.Name); err != nil {
			return err
		}
		page.Pages = listedPages(actor, app)
	}
	_, own := v.Credentials.Offer(v.ctx, page.Name, v.caller.User)
	_, shared := v.Credentials.Offer(v.ctx, page.Name, "")
	page.Connects = own == nil || shared == nil && v.caller.Admin
	return v.show("app", cmp.Or(page.Title, page.Name), page, nil)
}

// app finds the app that the path names, among the actor's.
func (v *visit) app(actor *access.Actor) (*catalog.App, error) {
	snapshot, err := v.Catalog.Snapshot(v.ctx)
	if err != nil {
		return nil, err
	}
	return actor.App(snapshot, v.r.PathValue("app"))
}
