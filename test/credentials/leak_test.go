package credentials_test

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{12,}`)

// marked returns the first mark in a text, also under base64, with its surroundings.
func marked(text string) string {
	if at := strings.Index(text, mark); at >= 0 {
		return text[max(0, at-150):min(len(text), at+60)]
	}
	for _, run := range base64Run.FindAllString(text, -1) {
		for skip := range 4 {
			if decoded, _ := base64.RawStdEncoding.DecodeString(run[skip:]); strings.Contains(string(decoded), mark) {
				return string(decoded)
			}
		}
	}
	return ""
}

func TestTheSearchFindsAMark(t *testing.T) {
	for _, text := range []string{"a " + mark, "Basic " + base64.StdEncoding.EncodeToString([]byte("name:"+mark+"-password"))} {
		harness.Contains(t, marked(text), mark)
	}
}

func TestAMarkedSecretIsFoundNowhere(t *testing.T) {
	eachDatabase(t, func(t *testing.T, database string) {
		var spans harness.Log
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&spans, r.Body) }))
		defer collector.Close()
		s := newService(t)
		const shared, own = mark + "-key-shared", mark + "-key-own"
		apis := map[string]string{
			"bearer": "{type: bearer, token: " + shared + "}",
			"basic":  `{type: basic, username: name, password: '` + mark + `-pass "<w>/ord'}`,
			"named":  "{type: basic, username: " + mark + "-key-as-a-name, password: x-oauth-basic}",
			"header": `{type: api_key, name: X-Key, value: '` + mark + `"quoted\key'}`,
			"query":  "{type: api_key, name: key, in: query, value: '" + mark + " query/key='}",
			"cookie": "{type: api_key, name: key, in: cookie, value: " + mark + "-cookie}",
			"client": s.oauth(""), "team": s.signIn(false), "person": s.signIn(true),
			"entered": "{type: api_key, name: X-Key, per_user: true}", "typed": "{type: basic, per_user: true}",
		}
		apps := []string{
			fmt.Sprintf("  tools: {mcp: {url: '%s/mcp?api_key=%s-in-url', headers: {X-Token: %s-in-header}}, auth: %s}\n", s.URL, mark, mark, s.oauth("")),
			fmt.Sprintf("  refusing: {mcp: {url: %s/mcp}, auth: {type: bearer, token: %s-wrong}}\n", s.URL, mark),
			fmt.Sprintf("  loud: {mcp: {command: [sh, -c, 'echo $API_KEY $1 >&2', --token, %s-in-flag], env: {API_KEY: %s-in-env}}}\n", mark, mark),
			fmt.Sprintf("  talker: {plugin: talker, settings: {api_key: %s-in-settings}}\n", mark),
		}
		for name, auth := range apis {
			apps = append(apps, s.app(name, auth))
		}
		w := newWorkspace(t, database+"audit: {payloads: true}\ntelemetry: {traces: {url: "+collector.URL+"}}\n", apps...)
		harness.Must(t, os.WriteFile(w.Path("talker"), []byte("#!/bin/sh\necho my key is "+mark+"-in-settings >&2\n"), 0o755))
		server, b := w.Serve("--log-level", "debug"), newBrowser(t)
		owner := user{server.Connect()}
		seen := map[string]string{}

		links := []string{owner.link("person"), owner.link("entered")}
		s.change(func(s *serviceState) { s.tokenStatus = http.StatusBadRequest })
		seen["a page"] = b.get(b.visit(links[0], "first")).Body + b.submit(links[1], own+"\x01").Body
		seen["a result"] = owner.Fail("unavailable", "run_action", harness.Action("client", "me")).Text
		s.change(func(s *serviceState) { s.tokenStatus = 0 })
		b.signIn(links[0], "first")
		b.signIn(w.Run("credential", "connect", "team", "--json").Get("link").Str, "team")
		b.submit(links[1], own)
		_, err := set(w, "typed", "owner", "name\n"+mark+"-typed\n")
		harness.Must(t, err)

		// The caller pastes secrets into calls that fail early, and into one that is sent.
		for _, arguments := range []string{
			harness.Action("entered", "echo", `"status":"`+own+`"`), harness.Action("nowhere", shared), harness.Action("bearer", "nothing", `"note":"`+clientSecret+`"`),
			`{"app_name":"cookie","user_input":"use ` + own + `","context":{"operationId":"me","$query":{"note":"` + shared + `"}}}`,
		} {
			owner.Try("run_action", arguments)
		}
		for name := range apis {
			for _, fields := range []string{`"status":200`, `"status":500`, `"status":401`, `"text":true`} {
				result := owner.Try("run_action", harness.Action(name, "echo", fields))
				if !result.IsError {
					harness.Contains(t, result.Text, "[redacted]")
				}
				seen["a result"] += result.Raw.Raw
			}
		}
		echoed := owner.Call("run_action", harness.Action("tools", "echo"))
		harness.Contains(t, echoed.Text, "[redacted]")
		s.change(func(s *serviceState) { s.tokenStatus = http.StatusInternalServerError; clear(s.access) })
		for _, app := range []string{"person", "tools", "refusing", "loud", "talker"} {
			seen["a result"] += echoed.Text + owner.Fail("unavailable", "run_action", harness.Action(app, "me")).Text
		}
		for _, command := range [][]string{{"check"}, {"apps", "--json"}, {"apps", "tools", "--json"}, {"credential", "list", "--json"}} {
			seen[strings.Join(command, " ")] = w.Try(command...).String()
		}
		seen["metrics"] = server.Do(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+harness.AdminKey).Body
		readState(t, w, seen, " while serving")
		server.Stop()
		readState(t, w, seen, "")
		seen["the log"], seen["traces"], seen["audit"], seen["backup"] = server.Log.String(), spans.String(), w.Run("audit", "--json").Stdout, backup(t, w)

		for place, witness := range map[string]string{
			"the log": "my key is [redacted]", "traces": "person echo", "audit": "use [redacted]", "metrics": `app="person"`,
			"backup": "credential_links", "check": "${API_KEY} [redacted]", "apps tools --json": "Listed for Bearer [redacted]",
		} {
			harness.Contains(t, seen[place], witness)
		}
		for _, link := range links {
			harness.Lacks(t, seen["audit"]+seen["the log"]+seen["backup"], link[strings.LastIndex(link, "/"):])
		}
		for place, text := range seen {
			if found := marked(text); found != "" {
				t.Errorf("%s holds a secret: %q", place, found)
			}
		}
	})
}

// readState adds each file under .patchbay.
func readState(t *testing.T, w *harness.Workspace, seen map[string]string, when string) {
	harness.Must(t, filepath.WalkDir(w.Path(".patchbay"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // a running gateway may have removed it
			seen[path+when] = string(content)
		}
		return nil
	}))
}

func backup(t *testing.T, w *harness.Workspace) string {
	w.Run("backup", w.Path("backup.gz"))
	unzipped, err := gzip.NewReader(strings.NewReader(w.Read("backup.gz")))
	harness.Must(t, err)
	content, err := io.ReadAll(unzipped)
	harness.Must(t, err)
	return string(content)
}
