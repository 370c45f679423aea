package console

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/gateway/internal/catalog"
	"github.com/patchbay-gateway/patchbay/gateway/internal/genui"
	"github.com/patchbay-gateway/patchbay/gateway/internal/invoke"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// appPages lists the pages of an app whose actions the actor sees, with those
// actions under the ids that the operator gave them.
func appPages(actor *access.Actor, app *catalog.App) (pages []sdk.Page) {
	for _, page := range app.About.Pages {
		for action := range actor.Actions(app) {
			if action.Origin == page.Action {
				pages = append(pages, sdk.Page{Name: page.Name, Title: page.Title, Action: action.ID})
			}
		}
	}
	return pages
}

func (v *visit) pluginPage() error {
	actor, err := v.actor()
	if err != nil {
		return err
	}
	app, err := v.app(actor)
	if err != nil {
		return err
	}
	pages := appPages(actor, app)
	i := slices.IndexFunc(pages, func(p sdk.Page) bool { return p.Name == v.r.PathValue("page") })
	if i < 0 {
		return sdk.Errorf(sdk.CodeNotFound, "%s has no page %.100q", app.Name, v.r.PathValue("page"))
	}
	reply, err := v.run(invoke.Request{App: app.Name, Action: pages[i].Action, ReadOnly: true, Shape: invoke.Shape{Whole: true}})
	if err != nil {
		return err
	}
	page := struct{ App, View string }{App: app.Name}
	if reply.Err != nil {
		return v.show("plugin-page", pages[i].Title, page, reply.Err)
	}
	view, err := genui.Show("", reply.Content)
	if err == nil {
		page.View = string(view.JSON())
	}
	return v.show("plugin-page", pages[i].Title, page, err)
}

// widgetCall answers a button on a plugin's page as the tool of that name would.
func (v *visit) widgetCall() error {
	text, failure := v.callTool()
	if failure != nil {
		e := v.explain(failure)
		if text == nil {
			text, _ = json.Marshal(map[string]*sdk.Error{"error": e})
		}
		return v.sendJSON(statusOf(e.Code), text)
	}
	return v.sendJSON(http.StatusOK, text)
}

func (v *visit) callTool() (sdk.JSON, error) {
	var call struct {
		Name      string `json:"name"`
		Arguments struct {
			App        string   `json:"app_name"`
			Context    sdk.JSON `json:"context"`
			Projection string   `json:"response_projection"`
			ResultID   string   `json:"result_id"`
			Offset     int      `json:"offset"`
		} `json:"arguments"`
	}
	if err := json.UnmarshalRead(v.r.Body, &call); err != nil {
		return nil, sdk.Errorf(sdk.CodeInvalidArgument, "the call cannot be read: %v", err)
	}
	switch in := call.Arguments; call.Name {
	case "run_action":
		request := invoke.Request{App: in.App, Shape: invoke.Shape{Projection: in.Projection}}
		request.SetContext("context", in.Context)
		reply, err := v.run(request)
		if err != nil {
			return nil, err
		}
		if reply.Err != nil {
			return reply.AppendJSON(nil), reply.Err
		}
		return reply.AppendJSON(nil), nil
	case "read_result":
		actor, err := v.actor(call.Name)
		if err != nil {
			return nil, err
		}
		page, err := v.Invoker.ReadResult(v.ctx, actor, in.ResultID, in.Projection, in.Offset)
		if err != nil {
			return nil, err
		}
		return json.Marshal(page, jsontext.AllowDuplicateNames(true))
	}
	return nil, sdk.Errorf(sdk.CodeNotFound, "a page may call only run_action and read_result")
}

// widget serves the page that draws views. It gets an origin of its own even if it
// is opened outside a frame, so that it can never act as the console.
func (v *visit) widget() error {
	v.w.Header().Set("Content-Security-Policy", genui.CSP+"; sandbox allow-scripts; frame-ancestors 'self'")
	v.sendFile("widget.html", strings.NewReader(genui.Widget()))
	return nil
}

func (v *visit) widgetHost() error {
	v.sendFile("host.js", strings.NewReader(genui.HostScript()))
	return nil
}
