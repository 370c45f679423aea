package openapi_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi"
)

func TestStyles(t *testing.T) {
	values := [...]string{`"a b"`, `["x","y,z"]`, `{"k":1,"m":true}`}
	tests := []struct {
		in, style string
		explode   bool
		want      [len(values)]string
	}{
		{"path", "simple", false, [...]string{"a%20b", "x,y%2Cz", "k,1,m,true"}},
		{"path", "simple", true, [...]string{"a%20b", "x,y%2Cz", "k=1,m=true"}},
		{"path", "label", false, [...]string{".a%20b", ".x,y%2Cz", ".k,1,m,true"}},
		{"path", "label", true, [...]string{".a%20b", ".x.y%2Cz", ".k=1.m=true"}},
		{"path", "matrix", false, [...]string{";p=a%20b", ";p=x,y%2Cz", ";p=k,1,m,true"}},
		{"path", "matrix", true, [...]string{";p=a%20b", ";p=x;p=y%2Cz", ";k=1;m=true"}},
		{"query", "form", false, [...]string{"p=a%20b", "p=x,y%2Cz", "p=k,1,m,true"}},
		{"query", "form", true, [...]string{"p=a%20b", "p=x&p=y%2Cz", "k=1&m=true"}},
		{"query", "spaceDelimited", false, [...]string{"p=a%20b", "p=x%20y%2Cz", "p=k%201%20m%20true"}},
		{"query", "pipeDelimited", false, [...]string{"p=a%20b", "p=x%7Cy%2Cz", "p=k%7C1%7Cm%7Ctrue"}},
		{"query", "pipeDelimited", true, [...]string{"p=a%20b", "p=x&p=y%2Cz", "k=1&m=true"}},
		{"query", "deepObject", true, [...]string{"p=a%20b", "p%5B0%5D=x&p%5B1%5D=y%2Cz", "p%5Bk%5D=1&p%5Bm%5D=true"}},
		{"header", "simple", false, [...]string{"a b", "x,y,z", "k,1,m,true"}},
		{"header", "simple", true, [...]string{"a b", "x,y,z", "k=1,m=true"}},
		{"cookie", "form", false, [...]string{"p=a%20b", "p=x,y%2Cz", "p=k,1,m,true"}},
		{"cookie", "form", true, [...]string{"p=a%20b", "p=x; p=y%2Cz", "k=1; m=true"}},
		{"cookie", "cookie", false, [...]string{"p=a b", "p=x,y,z", "p=k,1,m,true"}},
		{"cookie", "cookie", true, [...]string{"p=a b", "p=x; p=y,z", "k=1; m=true"}},
	}
	for _, tt := range tests {
		t.Run(fmt.Sprint(tt.in, " ", tt.style, " ", tt.explode), func(t *testing.T) {
			route := "GET /"
			if tt.in == "path" {
				route += "{p}"
			}
			spec := operation(route, fmt.Sprintf("parameters: [{name: p, in: %s, style: %s, explode: %t, schema: {}}]", tt.in, tt.style, tt.explode))
			for i, value := range values {
				r := sent(t, spec, `{"p":`+value+`}`)
				got := map[string]string{
					"path": r.RequestURI[1:], "query": r.URL.RawQuery, "header": r.Header.Get("P"), "cookie": r.Header.Get("Cookie"),
				}
				equal(t, value, got[tt.in], tt.want[i])
			}
		})
	}
}

func TestQueries(t *testing.T) {
	tests := []struct{ name, route, params, arguments, want string }{
		{"digits", "GET /a", "{name: n, in: query, schema: {}}", `{"n":[9007199254740993,1.10]}`, "/a?n=9007199254740993&n=1.10"},
		{"null is left out", "GET /a", "{name: n, in: query, schema: {}}", `{"n":null}`, "/a"},
		{"empty array is left out", "GET /a", "{name: n, in: query, explode: false, schema: {}}", `{"n":[]}`, "/a"},
		{"empty string is sent", "GET /a", "{name: n, in: query, schema: {}}", `{"n":""}`, "/a?n="},
		{"odd names", "GET /a", "{name: 'StartTime<', in: query, schema: {}}, {name: 'filter[id]', in: query, schema: {}}",
			`{"StartTime<":"1","filter[id]":2}`, "/a?StartTime%3C=1&filter%5Bid%5D=2"},
		{"value stays one value", "GET /a", "{name: q, in: query, schema: {}}", `{"q":"a&b=c#d+é"}`, "/a?q=a%26b%3Dc%23d%2B%C3%A9"},
		{"allowReserved", "GET /a", "{name: q, in: query, allowReserved: true, schema: {}}",
			`{"q":"a/b:c?d=%2F 5%&x#+"}`, "/a?q=a/b:c?d=%2F%205%25%26x%23%2B"},
		{"nested deepObject", "GET /a", "{name: f, in: query, style: deepObject, schema: {}}",
			`{"f":{"a":{"gte":1},"b":[{"c":2}]}}`, "/a?f%5Ba%5D%5Bgte%5D=1&f%5Bb%5D%5B0%5D%5Bc%5D=2"},
		{"array in an exploded object", "GET /a", "{name: f, in: query, schema: {}}", `{"f":{"id":[1,2],"x":null}}`, "/a?id=1&id=2"},
		{"content", "GET /a", "{name: f, in: query, content: {application/json: {schema: {}}}}", `{"f":{"a": [1]}}`, "/a?f=%7B%22a%22%3A%5B1%5D%7D"},
		{"querystring form", "GET /a", "{name: f, in: querystring, content: {application/x-www-form-urlencoded: {schema: {type: object}}}}",
			`{"f":{"a":"b c","d":[1,2]}}`, "/a?a=b%20c&d=1&d=2"},
		{"querystring JSON", "GET /a", "{name: f, in: querystring, content: {application/json: {schema: {}}}}", `{"f":[1]}`, "/a?%5B1%5D"},
		{"fixed query", "POST /a?uploads", "{name: n, in: query, schema: {}}", `{"n":1}`, "/a?uploads&n=1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			equal(t, "target", sent(t, operation(tt.route, "parameters: ["+tt.params+"]"), tt.arguments).RequestURI, tt.want)
		})
	}
}

func TestSwaggerArrayFormats(t *testing.T) {
	for format, want := range map[string]string{"": "t=a,b", "multi": "t=a&t=b", "tsv": "t=a%09b"} {
		if format != "" {
			format = ", collectionFormat: " + format
		}
		spec := "swagger: '2.0'\ninfo: {title: T, version: '1'}\npaths: {/a: {get: {responses: {'200': {description: OK}}, " +
			"parameters: [{name: t, in: query, type: array, items: {type: string}" + format + "}]}}}"
		equal(t, format, sent(t, spec, `{"t":["a","b"]}`).URL.RawQuery, want)
	}
}

const (
	paramA       = "{name: a, in: path, required: true, schema: {type: string}}"
	paramB       = "{name: b, in: path, required: true, schema: {type: string}}"
	reservedA    = "{name: a, in: path, required: true, allowReserved: true, schema: {type: string}}"
	multiSegment = "{name: a, in: path, required: true, x-multi-segment: true, schema: {type: string}}"
)

func TestPathValues(t *testing.T) {
	tests := []struct{ path, params, arguments, want string }{
		{"/u/{a}/x", paramA, `{"a":"a?x=1"}`, "/u/a%3Fx%3D1/x"},
		{"/u/{a}/x", paramA, `{"a":"a#b"}`, "/u/a%23b/x"},
		{"/u/{a}/x", paramA, `{"a":"group/project"}`, "/u/group%2Fproject/x"},
		{"/u/{a}/x", paramA, `{"a":"%2e%2e"}`, "/u/%252e%252e/x"},
		{"/u/{a}/", paramA, `{"a":"v1..v2"}`, "/u/v1..v2/"},
		{"/u/{a}:go", paramA, `{"a":9007199254740993}`, "/u/9007199254740993:go"},
		{"/u/{a}", multiSegment, `{"a":"docs/a b?.md"}`, "/u/docs/a%20b%3F.md"},
		{"/é b/{a}", paramA, `{"a":"{b}"}`, "/%C3%A9%20b/%7Bb%7D"},

		{"/u/{a}/x", paramA, `{"a":"../../admin"}`, ""},
		{"/u/{a}/x", paramA, `{"a":"..\\admin"}`, ""},
		{"/u/{a}/x", paramA, `{"a":".."}`, ""},
		{"/u/{a}/x", paramA, `{"a":"..;x"}`, ""},
		{"/u/{a}/x", paramA, `{"a":"."}`, ""},
		{"/u/{a}/x", paramA, `{"a":"/"}`, ""},
		{"/u/{a}/x", paramA, `{"a":""}`, ""},
		{"/u/{a}/x", paramA, `{"a":null}`, ""},
		{"/u/{a}/x", paramA, `{"a":[]}`, ""},
		{"/u/{a}/x", paramA, `{}`, ""},
		{"/u/{a}.json", paramA, `{"a":""}`, ""},
		{"/u/{a}{b}/x", paramA + "," + paramB, `{"a":".","b":"."}`, ""},
		{"/u/{a}/x", "{name: a, in: path, style: label, schema: {}}", `{"a":"."}`, ""},
		{"/u/{a}/x", reservedA, `{"a":"%2e%2E"}`, ""},
		{"/u/{a}", multiSegment, `{"a":"docs/../../admin"}`, ""},
		{"/u/{a}", multiSegment, `{"a":"docs//x"}`, ""},
		{"/{a}", multiSegment, `{"a":"/example.com/x"}`, ""},
	}
	for _, tt := range tests {
		t.Run(tt.path+tt.arguments, func(t *testing.T) {
			spec := operation("GET "+tt.path, "parameters: ["+tt.params+"]")
			if tt.want == "" {
				refused(t, spec, tt.arguments, "path")
				return
			}
			equal(t, "target", sent(t, spec, tt.arguments).RequestURI, tt.want)
		})
	}
}

// Even a server that decodes a path before it cleans it stays under the endpoint.
func TestNoPathValueLeavesItsEndpoint(t *testing.T) {
	pieces := []string{".", "..", "/", "%2e", "%2F", "%", "?", "#", ";", "a", " "}
	random := rand.New(rand.NewPCG(1, 2))
	value := func() (text string) {
		for range 1 + random.IntN(3) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for _, param := range []string{paramA, reservedA, multiSegment} {
		s := serve(t, nil)
		a := newApp(t, operation("GET /u/{a}{b}/x", "parameters: ["+param+","+paramB+"]"), s.URL)
		for range 300 {
			if _, err := a.try(t.Context(), t, fmt.Sprintf(`{"a":%q,"b":%q}`, value(), value())); err != nil {
				wantError(t, err, sdk.CodeInvalidArgument)
			}
		}
		if len(s.all()) < 150 {
			t.Errorf("only %d of 300 values were sent", len(s.all()))
		}
		for _, r := range s.all() {
			between, under := strings.CutPrefix(path.Clean(r.URL.Path), "/u/")
			if !under || !strings.HasSuffix(between, "/x") || r.URL.RawQuery != "" {
				t.Errorf("%s leaves /u/*/x", r.RequestURI)
			}
		}
	}
}

func TestValuesStayText(t *testing.T) {
	tests := []struct{ name, params, arguments, mention string }{
		{"header", "{name: X-Note, in: header, schema: {}}", `{"X-Note":"a\r\nX-Admin: 1"}`, "line break"},
		{"cookie", "{name: c, in: cookie, style: cookie, schema: {}}", `{"c":"a; admin=1"}`, "cookie"},
		{"method override", "{name: f, in: query, schema: {type: object}}", `{"f":{"_method":"DELETE"}}`, "_method"},
		{"another parameter", "{name: f, in: query, schema: {type: object}}, {name: org, in: query, schema: {}}", `{"f":{"org":"b"},"org":"a"}`, "org"},
		{"all at once", "{name: A, in: header, schema: {}}, {name: B, in: header, schema: {}}", `{"A":"\n.","B":"\n."}`, "; B: "},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			refused(t, operation("GET /a", "parameters: ["+tt.params+"]"), tt.arguments, tt.mention)
		})
	}
	r := sent(t, operation("GET /a", "parameters: [{name: c, in: cookie, schema: {}}]"), `{"c":"a; admin=1"}`)
	equal(t, "form cookie", r.Header.Get("Cookie"), "c=a%3B%20admin%3D1")
}

func TestServers(t *testing.T) {
	s := serve(t, nil)
	u, _ := url.Parse(s.URL)
	spec := operation("GET /a", "", "servers: [{url: 'http://"+u.Hostname()+":{port}/{version}', variables: {port: {default: '"+u.Port()+"'}, version: {default: v1}}}]")
	newApp(t, spec, "").run(t, "")
	newApp(t, spec, "", func(_ *openapi.Connector, c *sdk.Config) {
		c.Upstream.ServerVariables = map[string]string{"version": "v2"}
	}).run(t, "")
	newApp(t, spec, s.URL+"/base/").run(t, "")
	equal(t, "targets", s.targets(), "/v1/a /v2/a /base/a")

	for _, servers := range []string{"", "servers: [{url: /api}]"} {
		_, err := newApp(t, operation("GET /a", "", servers), "").try(t.Context(), t, "")
		wantError(t, err, sdk.CodeUnavailable, "apps.test.base_url")
	}
}
