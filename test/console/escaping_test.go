package console_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// markup would end any element or attribute that held it raw, and 7*7 would be
// worked out by any template that read it.
const markup = `'"></textarea></title><img src=x onerror=alert(1)>{{7*7}}`

// hostile returns a workspace with markup wherever a spec or a file can hold text.
func hostile(t *testing.T) *harness.Workspace {
	w := workspace(t)
	for path, content := range map[string]string{
		"specs/<b>odd.json": `{"openapi":"3.0.3","info":{"title":"X","version":"1","description":"X [a](javascript:alert(1))"},
			"servers":[{"url":"https://api.example.com"}],"paths":{"/X":{"get":{"operationId":"X","summary":"X","description":"X",
			"parameters":[{"name":"X","in":"query","required":true,"description":"X","schema":{"type":"string","enum":["X"]}}],"responses":{}}},
			"/broken":{"get":{"parameters":[{"$ref":"#/X"}],"responses":{}}}}}`,
		"specs/broken.json": `{"openapi":"X"}`,
		"workflows/odd.json": `{"description":"X","inputs":{"a":"X"},"nodes":[
			{"id":"pick","name":"X","type":"switch","parameters":{"value":"X","cases":["X"]}},
			{"id":"ask","type":"approve","parameters":{"message":"X","preview":"X"}},
			{"id":"send","type":"action","parameters":{"app_name":"probe","operationId":"echo_write","context":{"a":"X"}}}],
			"connections":{"pick":{"main":[[{"node":"ask"}]]},"ask":{"main":[[{"node":"send"}]]}}}`,
		"agents/odd.json":    `{"description":"X","instructions":"X"}`,
		"templates/odd.json": `{"description":"X","generative_spec":{"root":"a","elements":{"a":{"type":"Text","props":{"text":"X"}}}}}`,
	} {
		w.Write(path, strings.ReplaceAll(content, "X", strings.ReplaceAll(markup, `"`, `\"`)))
	}
	return w
}

// furnish adds what only use can, and returns the pages that forms answered with.
func furnish(v *visitor) []page {
	quoted := `"` + strings.ReplaceAll(markup, `"`, `\"`) + `"`
	rejected := v.post("/console/workflows/odd").is(http.StatusOK).place()
	v.await(rejected, "needs approval")
	v.await(v.post("/console/workflows/odd").place(), "needs approval")
	return []page{
		v.post(rejected, "do", "reject", "reason", markup),
		v.post("/console/workflows/odd", "dry", "on").is(http.StatusOK),
		v.post("/console/new/context", "name", "odd", "description", markup, "summary", markup).is(http.StatusOK),
		v.post("/console/new/context", "do", "save", "name", markup, "type", markup).is(refused),
		v.post("/console/new/skill", "content", "---\nname: odd\ndescription: "+quoted+"\n---\n"+markup).is(http.StatusOK),
		v.post("/console/agents/default/clients", "user", markup, "label", markup, "days", "1").is(http.StatusOK),
		v.post("/console/apps/probe/action?id=echo", "arguments", "{"+quoted+":"+quoted+"}").has("Result"),
		v.post("/console/apps/probe/action?id=echo", "projection", markup),
		v.upload("odd.yaml", markup, "name", markup),
	}
}

// crawl returns every page that links lead to.
func crawl(v *visitor) (pages []page) {
	link := regexp.MustCompile(`<a [^>]*href="(/console/[^"]*)"`)
	seen := map[string]bool{"/console/apps": true}
	for queue := []string{"/console/apps"}; len(queue) > 0; queue = queue[1:] {
		p := v.get(queue[0]).is(http.StatusOK)
		pages = append(pages, p)
		for _, match := range link.FindAllStringSubmatch(p.HTML, -1) {
			if path := strings.NewReplacer("&amp;", "&", "&#43;", "+").Replace(match[1]); !seen[path] && !strings.Contains(path, ".csv") {
				seen[path], queue = true, append(queue, path)
			}
		}
	}
	return pages
}

func TestTextStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	v := signIn(t, hostile(t).Serve(), harness.AdminKey)
	pages := append(furnish(v), crawl(v)...)
	for _, path := range []string{"apps?q=", "apps/", "audit?app=", "runs?workflow=", "contexts?q=", "runs/", "sign-in?next=/console/"} {
		pages = append(pages, v.get("/console/"+path+url.QueryEscape(markup)))
	}
	showing := map[string]bool{}
	for _, p := range pages {
		harness.Lacks(t, p.HTML, "<img src=x", "<b>", `href="javascript:`, "ZgotmplZ", "<script>", " style=")
		if strings.Contains(p.Text, "alert(1)>{{7*7}}") {
			showing[strings.Split(p.place(), "/")[2]] = true
		}
	}
	for _, section := range []string{"apps", "agents", "contexts", "skills", "templates", "workflows", "runs", "approvals", "audit", "upload"} {
		if !showing[section] {
			t.Errorf("no page under %s shows the text as it was written", section)
		}
	}
}
