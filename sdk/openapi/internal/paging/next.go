package paging

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/plan"
	"github.com/patchbay-gateway/patchbay/sdk/upstream"
)

// A move is the step to the next page.
type move struct {
	Step
	// guessed says that only counting suggests that the page exists.
	guessed bool
}

// next works out the next page, or reports false at the end of the list.
func (w *walk) next() (move, bool) {
	m, ok := w.find(w.last())
	if !ok {
		return m, false
	}
	position := w.position(m.Step, m.Link)
	if w.seen[position] {
		w.stopped = "the service pointed back to a page that was already fetched"
		return m, false
	}
	w.seen[position] = true
	return m, true
}

func (w *walk) find(p *page) (move, bool) {
	more, said := p.more()
	if said && !more {
		return move{}, false
	}
	paging := w.Template.Plan.Paging
	link, linked := p.link()
	switch {
	case link != nil && w.Call.ReadOnly && upstream.SameOrigin(w.Template.Server, link):
		return move{Step: Step{Params: p.step.Params, Input: p.step.Input, Link: w.Credentials.Strip(link)}}, true
	case link != nil && paging != nil && link.Query().Has(paging.Name):
		// A service behind a proxy often links to a name that only it knows.
		return move{Step: w.stepTo(quote(link.Query().Get(paging.Name)))}, true
	case link != nil:
		w.stopped = "the link to the next page was not followed, as it leaves the app's origin or the action is not a read"
		return move{}, false
	case linked && !more:
		return move{}, false
	}
	if paging != nil {
		if value := w.advance(p, paging); value != "" {
			return move{Step: w.stepTo(value), guessed: !more && paging.Kind != plan.ByCursor && !w.knowsTotal(p)}, true
		}
	}
	if more {
		w.stopped = "the service has more, but does not show how to ask for it"
	}
	return move{}, false
}

// advance returns the JSON value that selects the page after p, or "".
func (w *walk) advance(p *page, paging *plan.Paging) string {
	if paging.Kind == plan.ByCursor {
		return p.cursor(paging.Name, w.selector(p.step, p.url).String())
	}
	if p.count == 0 {
		return ""
	}
	if paging.Kind == plan.ByLastID {
		return token(p.items.Get(strconv.Itoa(p.count-1) + ".id"))
	}

	at := paging.First
	if v := w.selector(p.step, p.url); v.Type != gjson.Null {
		at = int(v.Int())
	}
	next, passed := at+1, w.items
	if paging.Kind == plan.ByOffset {
		next = at + p.count
		passed = next - paging.First
	} else if pages, ok := p.field("totalpages", "pagecount", "pages"); ok && pages.Int() > 0 && int64(next-paging.First) >= pages.Int() {
		return ""
	}
	// A short page proves nothing: services drop items that they filter late.
	if w.knowsTotal(p) && passed >= p.total() {
		return ""
	}
	return strconv.Itoa(next)
}

// knowsTotal reports whether a page's total is that of the list. Some services
// give the length of the page under that name.
func (w *walk) knowsTotal(p *page) bool { return p.total() > w.pages[0].count }

func (p *page) total() int {
	v, _ := p.field("totalcount", "totalitems", "totalrecords", "totalresults", "totalelements", "totalsize", "total")
	return int(v.Int())
}

// cursor returns the token for the next page. Some services put it under the
// parameter's own name, where others repeat the token that they were sent.
func (p *page) cursor(param, sent string) string {
	name := fold(param)
	names := []string{
		"next" + name, "nextcursor", "nextpagetoken", "nexttoken", "nextmarker", "nextpagecursor", "nextcontinuationtoken",
		"endcursor", "aftercursor", "continuationtoken", "mscontinuation", "nextpage", "next", name, "cursor", "after",
	}
	for _, name := range names {
		v, ok := p.fields[name]
		if !ok || v.Type == gjson.JSON {
			continue
		}
		if v.String() == sent && !strings.HasPrefix(name, "next") {
			return ""
		}
		return token(v)
	}
	return ""
}

// token returns a cursor or id as JSON, or "" if it is blank.
func token(v gjson.Result) string {
	switch {
	case v.Type == gjson.Number && v.Raw != "0":
		return v.Raw
	case v.Str != "":
		return quote(v.Str)
	}
	return ""
}

func quote(s string) string {
	quoted, _ := jsontext.AppendQuote(nil, s) // Bad UTF-8 is replaced.
	return string(quoted)
}

// selector returns the value by which a step selects its page. u is the step's
// URL, if it has one yet.
func (l List) selector(s Step, u *url.URL) gjson.Result {
	paging := l.Template.Plan.Paging
	if paging.InBody {
		return gjson.GetBytes(s.Input, gjson.Escape(paging.Name))
	}
	if s.Link != nil && u.Query().Has(paging.Name) {
		return gjson.Parse(quote(u.Query().Get(paging.Name)))
	}
	for _, v := range s.Params {
		if v.In == sdk.InQuery && v.Name == paging.Name {
			return gjson.ParseBytes(v.Value)
		}
	}
	return gjson.Result{}
}

// position identifies the page that a step asks for.
func (l List) position(s Step, u *url.URL) string {
	if l.Template.Plan.Paging != nil {
		if v := l.selector(s, u); v.Type != gjson.Null {
			return v.String()
		}
	}
	return u.Path + "?" + u.Query().Encode()
}

// stepTo returns the call's arguments with the paging argument set to a JSON value.
func (l List) stepTo(value string) Step {
	paging, step := l.Template.Plan.Paging, Step{Params: l.Call.Params, Input: l.Call.Input}
	if paging.InBody {
		// It fails only for an empty name.
		step.Input, _ = sjson.SetRawBytes(step.Input, gjson.Escape(paging.Name), []byte(value))
		return step
	}
	step.Params = slices.DeleteFunc(slices.Clone(step.Params), func(v sdk.Value) bool {
		return v.In == sdk.InQuery && v.Name == paging.Name
	})
	step.Params = append(step.Params, sdk.Value{In: sdk.InQuery, Name: paging.Name, Value: sdk.JSON(value)})
	return step
}

// arguments returns, as a JSON object, the arguments that a caller changes to
// go on from a move. It is empty if the action has no parameter for that.
func (w *walk) arguments(m move) string {
	changed := map[string]sdk.JSON{}
	if m.Link == nil {
		changed[w.Template.Plan.Paging.Name] = sdk.JSON(w.selector(m.Step, nil).Raw)
	} else {
		first := w.pages[0].url.Query()
		for name, values := range m.Link.Query() {
			if w.Template.HasQuery(name) && len(values) == 1 && !slices.Equal(values, first[name]) {
				changed[name] = sdk.JSON(quote(values[0]))
			}
		}
	}
	text, err := json.Marshal(changed, json.Deterministic(true))
	if err != nil || len(changed) == 0 {
		return ""
	}
	return string(text)
}
