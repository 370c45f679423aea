package objects

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestContextTools(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{"contexts/ctx_123.md": "Invoices go out monthly.\n"})
	c := w.Stdio()
	added := c.Call("add_context", `{"name":"Customer Support Guidelines","description":"Guidelines for handling customer support requests...",
		"summary":"Support handling guidelines","type":"knowledge","apps":["Zendesk","Slack"]}`)
	harness.Equal(t, added.Get("[type,apps,status,created_by,shared]").Raw, `["Knowledge",["Zendesk","Slack"],"active","owner",false]`)
	id := added.Get("id").Str

	list := c.Call("list_contexts", `{}`)
	harness.Equal(t, list.Get("contexts.#.name").Raw, `["ctx_123","Customer Support Guidelines"]`)
	harness.Equal(t, list.Get("contexts.#.description").Raw, `[]`)
	harness.Equal(t, list.Get("context_types.#.name").Raw, `["Instructions","Knowledge","Tool"]`)
	harness.Equal(t, c.Call("get_context", `{"context_id":"ctx_123"}`).Get("description").Str, "Invoices go out monthly.")
	harness.Equal(t, c.Call("search_contexts", `{"query":"customer support","type":"Knowledge"}`).Get("contexts.#.id").Raw, `["`+id+`"]`)
	harness.Equal(t, c.Call("search_contexts", `{"query":"customer support","type":"Tool"}`).Get("contexts").Raw, `[]`)
	harness.Equal(t, c.Call("search_contexts", `{"app_name":"slack"}`).Get("contexts.#").Int(), 1)

	harness.Equal(t, resourceText(c.Client, "patchbay://default/contexts"), list.Text)
	harness.Equal(t, resourceText(c.Client, "apigene://default/contexts/"+id), added.Text)
	harness.Contains(t, resourceText(c.Client, "patchbay://default/context-types"), "how_to_generate")

	for arguments, field := range map[string]string{
		`{"name":"CTX_123","description":"x"}`:                                         "name",
		`{"name":" ","description":"x"}`:                                               "name",
		`{"name":"a","description":" "}`:                                               "description",
		`{"name":"a","description":"x","type":"Folklore"}`:                             "type",
		`{"name":"a","description":"x","status":"draft"}`:                              "status",
		`{"name":"a","description":"x","summary":"` + strings.Repeat("é", 1025) + `"}`: "summary",
	} {
		harness.Equal(t, c.Fail("invalid_argument", "add_context", arguments).Get("error.field").Str, field)
	}
	c.Fail("too_large", "add_context", `{"name":"a","description":"`+strings.Repeat("x", 1<<20)+`"}`)
	harness.Equal(t, c.Call("list_contexts", `{}`).Text, list.Text)
	harness.Contains(t, w.Run("audit").Stdout, "add_context")

	for _, name := range []string{id, "ctx_123"} {
		w.Run("context", "disable", name)
		c.Fail("not_found", "get_context", `{"context_id":"`+name+`"}`)
	}
	harness.Equal(t, c.Call("search_contexts", `{"query":"invoices"}`).Get("contexts.#").Int(), 0)
	harness.Equal(t, c.Call("search_contexts", `{"query":"invoices","status":"disabled"}`).Get("contexts.#").Int(), 1)
	w.Run("context", "enable", "ctx_123")
	w.Run("context", "delete", id)
	harness.Equal(t, c.Call("list_contexts", `{}`).Get("contexts.#.name").Raw, `["ctx_123"]`)
	harness.Contains(t, w.Try("context", "delete", "ctx_123").Stderr, "contexts/ctx_123.md")
}

func TestContextTypesAreEditable(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{
		"context-types/Runbook.yaml": "summary: What to do in an outage\n", "tool.yaml": "name: Tool\nsummary: Ours\n",
		"contexts/odd.md": "---\nsummary: x\ntype: Runbok\n---\nText\n",
	})
	harness.Contains(t, w.Try("check").Stdout, `contexts/odd.md:3: type: there is no context type "Runbok"`)
	w.Run("context", "type", "save", w.Path("tool.yaml"))
	w.Run("context", "type", "disable", "Instructions")
	c := w.Stdio()
	types := c.Call("list_contexts", `{}`).Get("context_types")
	harness.Equal(t, types.Get("[#.name,2.summary]").Raw, `[["Knowledge","Runbook","Tool"],"Ours"]`)
	c.Call("add_context", `{"name":"a","description":"b","type":"Runbook"}`)
	c.Fail("invalid_argument", "add_context", `{"name":"b","description":"b","type":"Instructions"}`)
}

func TestPrivateUntilShared(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{
		"agents/narrow.yaml": "contexts: [public*]\nskills: []\n", "contexts/public-hours.md": "Open at nine.\n", "contexts/margins.md": "Forty percent.\n",
		"skills/review/SKILL.md": skillText("review"),
	})
	s := w.Serve()
	maker, other := s.ConnectTo("/mcp", key(w, "user-1", "default")), s.ConnectTo("/mcp", key(w, "user-2", "default"))
	narrow := s.ConnectTo("/agent/narrow/mcp", key(w, "user-1", "narrow"))
	id := maker.Call("add_context", `{"name":"zebra plans","description":"The zebra ships in May."}`).Get("id").Str
	maker.Call("add_skill", newSkill("zebra-steps"))

	everything := func(c *harness.Client) string {
		return c.Call("list_contexts", `{}`).Text + c.Call("search_contexts", `{"query":"zebra"}`).Text + c.Call("list_skills", `{}`).Text +
			c.Try("get_context", `{"context_id":"`+id+`"}`).Text + c.Try("get_context", `{"context_id":"zebr plans"}`).Text +
			c.Try("get_skill", `{"skill_id":"zebr-steps"}`).Text + resource(c, "patchbay://default/contexts/"+id).Raw
	}
	harness.Contains(t, everything(maker), "ships in May", "zebra-steps")
	for _, c := range []*harness.Client{other, narrow, s.Connect()} {
		harness.Lacks(t, everything(c), "zebra")
	}
	harness.Contains(t, everything(narrow), "public-hours")
	harness.Lacks(t, everything(narrow), "margins", `"review"`)

	twin := other.Call("add_context", `{"name":"zebra plans","description":"Mine."}`).Get("id").Str
	harness.Contains(t, w.Try("context", "share", "zebra plans").Stderr, id, twin)
	w.Run("context", "delete", twin)
	w.Run("context", "share", "zebra plans")
	harness.Contains(t, everything(other), "ships in May")
	harness.Lacks(t, everything(narrow), "zebra")

	s.ConnectTo("/mcp", key(w, "user-3", "default", "--publish")).Call("add_skill", newSkill("published"))
	other.Call("get_skill_content", `{"skill_id":"published"}`)
}

func TestContextFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "---\nsummary: Refunds\nwhen_to_use: Before one\napps: [a, b]\n---\n\nCafé rule.\n\n---\nEnd.\n"
	utf16 := "\xff\xfe"
	for _, r := range clean {
		utf16 += string([]byte{byte(r), byte(r >> 8)})
	}
	files := harness.Files{
		"clean.md": clean, "crlf.MD": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "wide.md.txt": utf16, "team/nested.markdown": "\n" + clean,
		"loose.md": "--- \ntitle: Refunds\nWhen-To-Use: Before one\napp: a, b\ntags: [x]\n---\nCafé rule.\n\n---\nEnd.",
	}
	w := harness.NewWorkspace(t, harness.Files{
		"contexts/.draft.md": "x", "contexts/logo.png": "\x89PNG", "contexts/off.md": "---\nstatus: disabled\n---\nx",
		"contexts/latin.md": "Caf\xe9", "contexts/open.md": "---\nsummary: x\n",
	})
	c := w.Stdio()
	for name, text := range files {
		w.Write("contexts/"+name, text)
	}
	harness.Eventually(t, "the files are served", func() bool { return int(c.Call("list_contexts", `{}`).Get("contexts.#").Int()) == len(files) })
	for _, name := range []string{"clean", "crlf", "wide", "nested", "loose"} {
		harness.Equal(t, c.Call("get_context", `{"context_id":"`+name+`"}`).Get("[summary,when_to_use,apps,description]").Raw,
			`["Refunds","Before one",["a","b"],"Café rule.\n\n---\nEnd."]`)
	}
	harness.Contains(t, w.Try("check").Stdout, "contexts/latin.md: is not text in UTF-8", "contexts/open.md: the front matter")
}

func TestActionsPointToContexts(t *testing.T) {
	t.Parallel()
	w := harness.Helpdesk(t, "")
	w.Write("contexts/priorities.md", "---\napps: [Helpdesk, payroll]\nwhen_to_use: Before filing a ticket\n---\nOutages are urgent.\n")
	w.Write("agents/desk.yaml", "apps: [helpdesk]\n")
	s := w.Serve()
	c := s.ConnectTo("/agent/desk/mcp", harness.AdminKey)
	for tool, arguments := range map[string]string{"search_actions": `{"query":"ticket"}`, "list_actions": `{"requests":[{"app_name":"helpdesk"}]}`} {
		harness.Equal(t, c.Call(tool, arguments).Get("#.contexts.items.0.[name,about]|0").Raw, `["priorities","Before filing a ticket"]`)
		harness.Equal(t, strings.Count(c.Call(tool, arguments).Text, "priorities"), 1)
		harness.Lacks(t, s.ConnectTo("/mcp/desk/mcp", harness.AdminKey).Call(tool, arguments).Text, "priorities")
	}
	harness.Equal(t, c.Call("get_context", `{"context_id":"priorities"}`).Get("apps").Raw, `["Helpdesk"]`)
}

func TestAnswersKeepWithinTheResultLimit(t *testing.T) {
	t.Parallel()
	const limit = 2048
	long := strings.TrimSpace(strings.Repeat("a \"line\" of é and 語\n", 400))
	w := harness.NewWorkspace(t, harness.Files{
		"patchbay.yaml": fmt.Sprintf("limits: {result_bytes: %d}\n", limit), "contexts/long.md": long,
		"skills/big/SKILL.md": skillText("big") + long, "skills/big/references/long.md": long,
	})
	for i := range 60 {
		w.Write(fmt.Sprintf("contexts/note-%d.md", i), "A note.")
		w.Write(fmt.Sprintf("skills/s%d/SKILL.md", i), skillText(fmt.Sprint("s", i)))
		w.Write(fmt.Sprintf("skills/big/assets/file-%d.txt", i), strings.Repeat("x", 100))
	}
	c := w.Stdio()
	gather := func(tool, arguments, path string) (text string, sum int64) {
		for offset := int64(0); ; {
			page := c.Call(tool, fmt.Sprintf(`{%s}`, strings.Join(append(strings.Fields(arguments), fmt.Sprint(`"offset":`, offset)), ",")))
			if len(page.Text) > limit {
				t.Errorf("%s gave %d bytes", tool, len(page.Text))
			}
			text, sum = text+page.Get(path).Str, sum+page.Get(path).Int()
			if offset = page.Get("next_offset").Int(); offset == 0 {
				return text, sum
			}
		}
	}
	for _, want := range []struct {
		tool, arguments, path, text string
		sum                         int64
	}{
		{"get_context", `"context_id":"long"`, "description", long, 0},
		{"get_skill_content", `"skill_id":"big"`, "content", skillText("big") + long, 0},
		{"get_skill", `"skill_id":"big" "path":"references/long.md"`, "content", long, 0},
		{"get_skill", `"skill_id":"big"`, "skill.files.#", "", 61},
		{"list_contexts", "", "contexts.#", "", 61},
		{"list_skills", "", "skill_list.#", "", 61},
	} {
		text, sum := gather(want.tool, want.arguments, want.path)
		harness.Equal(t, text, want.text)
		harness.Equal(t, sum, want.sum)
	}
}
