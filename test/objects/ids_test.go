package objects

import (
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestAFileSetsItsID(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{
		"contexts/refunds.md":    "---\nid: ctx_123\n---\nWithin 30 days.",
		"contexts/foreign.md":    "---\nid: [7]\n---\nFrom another program.",
		"contexts/one.md":        "---\nid: ctx_twin\n---\nOne.",
		"contexts/two.md":        "---\nid: ctx_twin\n---\nTwo.",
		"contexts/a/same.md":     "---\nid: ctx_a\n---\nOne.",
		"contexts/b/same.md":     "Two.",
		"skills/review/SKILL.md": "---\nname: review\ndescription: Steps.\nmetadata: {id: sk_abc123}\n---\nRead it.",
	})
	c := w.Stdio()
	harness.Equal(t, c.Call("get_context", `{"context_id":"ctx_123"}`).Get("description").Str, "Within 30 days.")
	harness.Equal(t, c.Call("get_skill", `{"skill_id":"sk_abc123"}`).Get("skill.name").Str, "review")
	harness.Contains(t, c.Call("get_skill_content", `{"skill_id":"sk_abc123"}`).Get("content").Str, "Read it.")
	harness.Equal(t, c.Call("list_contexts", `{}`).Get("contexts.#.name").Raw, `["foreign","refunds"]`)
	harness.Contains(t, w.Try("check").Stdout, "contexts/one.md also has the id ctx_twin", "contexts/a/same.md is also named")
	w.Run("context", "disable", "ctx_123")
	c.Fail("not_found", "get_context", `{"context_id":"refunds"}`)
}
