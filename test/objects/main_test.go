// Package objects tests agents, contexts and skills through the real binary.
package objects

import (
	"fmt"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// key makes an API key for a user, with further flags.
func key(w *harness.Workspace, user, agent string, flags ...string) string {
	return w.Run(append([]string{"key", "create", "--json", "--user", user, "--agent", agent}, flags...)...).Get("key").Str
}

func resource(c *harness.Client, uri string) gjson.Result {
	return c.Request("resources/read", fmt.Sprintf(`{"uri":%q}`, uri))
}

func resourceText(c *harness.Client, uri string) string {
	return resource(c, uri).Get("result.contents.0.text").Str
}

func skillText(name string) string {
	return "---\nname: " + name + "\ndescription: Steps for a review.\n---\n\n# Steps\n"
}

// newSkill gives the arguments of add_skill, with further members.
func newSkill(name string, members ...string) string {
	return harness.With(fmt.Sprintf(`{"name":%q,"content":%q}`, name, skillText(name)), append(members, `"description":"Steps for a review."`)...)
}
