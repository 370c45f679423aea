package connectors_test

import (
	"crypto/sha256"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestPluginsBuildOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	w, api := harness.NewWorkspace(t, harness.Files{"specs/pets.yaml": pets}), listen(t, echo)
	w.Run("plugin", "new", "fresh")
	w.Run("generate", w.Path("specs/pets.yaml"), "--name", "made")
	sums := map[string]string{}
	for _, name := range []string{"fresh", "made"} {
		if output, err := exec.Command("go", "build", "-C", w.Path(name), "-o", w.Path("plugins/"+name)).CombinedOutput(); err != nil {
			t.Fatalf("building %s: %v\n%s", name, err, output)
		}
		sums[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(w.Read("plugins/"+name))))
	}
	w.Write("patchbay.yaml", fmt.Sprintf(`apps:
  pets: {base_url: %s}
  made: {base_url: %[1]s, plugin: plugins/made, sha256: %q}
  fresh: {plugin: plugins/fresh, sha256: %q}
  swapped: {plugin: plugins/fresh, sha256: %[2]q}
`, api, sums["made"], sums["fresh"]))
	client := w.Serve().Connect()

	for want, action := range map[string][]string{
		"GET /pets?tags=a%20b,c":    {"listPets", `"tags":["a b","c"]`},
		`POST /pets {"name":"Rex"}`: {"addPet", `"name":"Rex"`},
		"DELETE /pets/a%2Fb":        {"deletePet", `"id":"a/b"`},
	} {
		for _, app := range []string{"pets", "made"} {
			harness.Equal(t, client.Call("run_action", harness.Action(app, action[0], action[1])).Get("response_content").Str, want)
		}
	}
	sample := client.Call("list_actions", `{"requests":[{"app_name":"fresh"}]}`).Get("0")
	id, argument := sample.Get("operationId").Str, sample.Get("required_inputs.0").Raw+`:"agent-1"`
	harness.Contains(t, client.Call("run_action", harness.Action("fresh", id, argument)).Text, "agent-1")
	harness.Contains(t, strings.ToLower(client.Fail("unavailable", "run_action", harness.Action("swapped", id, argument)).Text), "sha")
}
