package gateway_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func finds(client *harness.Client, id string) func() bool {
	return func() bool { return client.Call("search_actions", `{"query":"`+id+`"}`).Get("0.operationId").Str == id }
}

// keepCalling calls the shop until the returned function is called. Every call
// must succeed.
func keepCalling(client *harness.Client) (stop func()) {
	var stopped atomic.Bool
	var caller sync.WaitGroup
	caller.Go(func() {
		for !stopped.Load() && !client.T.Failed() {
			client.Call("run_action", harness.Action("shop", "getItem", `"id":1`))
		}
	})
	return func() { stopped.Store(true); caller.Wait() }
}

func TestSpecsChangeWhileServing(t *testing.T) {
	s := newShop(t, "limits: {calls_per_minute: 0}\n", nil)
	server := s.Serve()
	client := server.Connect()
	defer keepCalling(client)()

	s.Write("specs/wide.YML", wideSpec(2))
	harness.Eventually(t, "an added spec is served", finds(client, "getWidget1"))

	s.Write("specs/Shop.yaml", strings.Replace(shopSpec, "listItems", "browseShelves", 1))
	harness.Eventually(t, "an edit is served", finds(client, "browseShelves"))
	client.Fail("not_found", "run_action", harness.Action("shop", "listItems"))

	s.Write("specs/Shop.yaml", shopSpec+"  /broken: [\n")
	server.Await(`last good version.*specs/Shop.yaml:\d+`)
	harness.Equal(t, s.Run("apps", "--json").Get(`#(name="shop").state`).Str, "stale")
	client.Call("run_action", harness.Action("shop", "browseShelves"))

	s.Write("specs/Shop.yaml", shopSpec)
	harness.Eventually(t, "the mended spec is served", finds(client, "listItems"))

	s.Write("specs/shop.json", "{}")
	server.Await(`last good version.*this app's spec too`)
	client.Call("run_action", harness.Action("shop", "listItems"))

	harness.Must(t, os.Remove(s.Path("specs/wide.YML")))
	harness.Eventually(t, "a removed spec is gone", func() bool { return !finds(client, "getWidget1")() })
	client.Fail("not_found", "run_action", harness.Action("wide", "getWidget1"))
}

func TestSettingsChangeWhileServing(t *testing.T) {
	const unlimited = "limits: {calls_per_minute: 0}\n"
	s := newShop(t, unlimited, nil)
	server := s.Serve()
	client := s.Stdio().Client
	defer keepCalling(client)()

	s.configure("    list_tools: [listItems]\n    headers: {X-Shop: north}\n" + unlimited)
	harness.Eventually(t, "the client is told of the new tool", func() bool {
		return strings.Contains(strings.Join(client.Notifications(), ""), "tools/list_changed") && slices.Contains(client.Tools(), "shop_listItems")
	})

	s.configure("    timout: 5s\n")
	server.Await(`last good ones stay.*patchbay.yaml:5: apps.shop.timout`)
	harness.Contains(t, s.Run("apps").Stderr, `did you mean "timeout"`)
	client.Call("shop_listItems", "{}")

	s.Write("patchbay.yaml", "") // as in the middle of a slow save
	server.Await(`last good ones stay.*missing or empty`)
	client.Call("shop_listItems", "{}")
}

func TestABrokenAppLeavesTheOthersServed(t *testing.T) {
	s := newShop(t, "  wide:\n    auth: {type: bearer, token: \"${WIDE_TOKEN}\"}\n  missing:\n    plugin: plugins/missing\n", nil)
	s.Write("specs/wide.yaml", wideSpec(1))
	s.Write("specs/broken.json", `{"openapi": "3.0.0",`)
	client := s.Serve().Connect()
	client.Call("run_action", harness.Action("shop", "listItems"))
	for app, reason := range map[string]string{"wide": "WIDE_TOKEN is not set", "broken": "specs/broken.json:1", "missing": "plugins/missing"} {
		harness.Contains(t, client.Fail("unavailable", "run_action", harness.Action(app, "any")).Text, reason)
	}

	s.Write(".env", s.Read(".env")+"\nWIDE_TOKEN=now-it-is-set\n")
	harness.Eventually(t, "the app loads once its variable is set", finds(client, "getWidget0"))
}

func TestARestartStartsNoPluginAndSurvivesDamage(t *testing.T) {
	s := newShop(t, "", nil)
	s.Serve().Stop()

	server := s.Serve()
	harness.Equal(t, s.Run("apps", "--json").Get("0.[actions,pid]").Raw, "[5]")
	harness.Equal(t, finds(server.Connect(), "getItem")(), true)
	server.Stop()

	// A spec that was broken in the meantime is still served as it last was.
	s.Write("specs/Shop.yaml", "paths: [")
	harness.Equal(t, s.Run("call", "shop", "getItem", "id=4").Get("response_content").Str, "GET /items/4 ")
	s.Write("specs/Shop.yaml", shopSpec)

	for _, cache := range []string{".patchbay/apps", ".patchbay/index"} {
		harness.Must(t, filepath.WalkDir(s.Path(cache), func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content := harness.ReadFile(t, path)
			return os.WriteFile(path, []byte(content[:len(content)/2]+strings.Repeat("x", len(content)/2)), 0o600)
		}))
	}
	client := s.Serve().Connect()
	harness.Equal(t, finds(client, "getItem")(), true)
	client.Call("run_action", harness.Action("shop", "getItem", `"id":1`))
}

func TestAWithdrawnSecretGoesOutOfUse(t *testing.T) {
	s := newShop(t, "", nil)
	server := s.Serve()
	s.Write("specs/shop.json", "{}")
	s.Write(".env", "")
	server.Await("SHOP_TOKEN is not set")
	harness.Eventually(t, "the app is off", func() bool {
		return server.Connect().Try("run_action", harness.Action("shop", "listItems")).Get("error.code").Str == "unavailable"
	})
}
