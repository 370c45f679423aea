package appian_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestFabricKeepsLastGoodData(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.Files{
		"appian/appian.yaml": `
record_types:
  People:
    source: {file: people.csv}
    primary_key: id
    security: {fields: {pay: [finance]}}
    relationships: {boss: {type: MANY_TO_ONE, target: People, source_field: boss, target_field: name}}
  Absent: {source: {file: absent.csv}}
  Misruled: {source: {file: people.csv}, security: {rows: [{where: "nam = $user"}]}}
`,
		"appian/people.csv": "id,name,boss,pay\n1,rep1,,10\n",
	})
	server := w.Serve()
	admin := server.Connect()
	key := w.Run("key", "create", "--json", "--user", "rep6", "--agent", "default").Get("key").Str
	user := server.ConnectTo("/mcp", key)
	const names = `SELECT string_agg(name, ' ' ORDER BY id) AS names FROM People`
	harness.Equal(t, fabricRows(user, names), `[{"names":"rep1"}]`)
	harness.Contains(t, user.Fail("UNSUPPORTED", fabricSQL, fabricQuery(`FROM Absent`)).Text, "Absent has no data, as its sync failed; an admin can see why")
	harness.Contains(t, admin.Fail("UNSUPPORTED", fabricSQL, fabricQuery(`FROM Absent`)).Text, "absent.csv")
	harness.Contains(t, admin.Fail("UNSUPPORTED", fabricSQL, fabricQuery(`FROM Misruled`)).Text, "Misruled.security.rows.0.where", "nam")

	w.Write("appian/people.csv", "id,name,boss,pay\n1,rep1,,10\n2,rep2,rep1,20\n")
	const good = `[{"names":"rep1 rep2"}]`
	harness.Eventually(t, "an edited file is synced", func() bool { return fabricRows(user, names) == good })

	sync := fabricAction("sync_records", `"recordTypes":["people"]`)
	stale := func(user *harness.Client) {
		t.Helper()
		result := user.Call(fabricSQL, fabricQuery(names))
		harness.Equal(t, result.Get("results").Raw, good)
		notices := result.Get("notices.0").Str + user.Call(fabricMetadata, `{"recordTypes":["People"]}`).Get("recordTypes.0.notice").Str
		harness.Equal(t, strings.Count(notices, "People has its data of 20"), 2)
		harness.Lacks(t, notices, "people.csv", "secret")
	}
	for file, cause := range map[string]string{
		"id,name,boss,pay\nsecret,rep1,,1\nsecret,rep2,,2\n": `primary_key: id must be unique, but 2 rows have \"secret\"`,
		"id,name,boss,pay\n1,rep1,,1\n,rep2,,2\n":            "primary_key: id is empty in 1 of the rows",
		"id,name,boss,pay\n1,secret,,1\n2,secret,,2\n":       "relationships.boss: name must be unique",
		"id,name,boss,pays\n1,rep1,,1\n":                     `security.fields: the source of People has no field \"pay\"; did you mean \"pays\"?`,
	} {
		w.Write("appian/people.csv", file)
		harness.Contains(t, admin.Fail("EXECUTION_FAILED", "run_action", sync).Text, cause)
		stale(user)
	}

	server.Stop()
	harness.Must(t, os.Remove(w.Path("appian/people.csv")))
	server = w.Serve()
	admin, user = server.Connect(), server.ConnectTo("/mcp", key)
	stale(user)
	status := admin.Call("run_action", fabricAction("get_sync_status", "")).Get(`response_content.recordTypes.#(name=="People")`)
	harness.Equal(t, status.Get("[status,rows]").Raw, `["FAILED",2]`)
	harness.Contains(t, status.Get("error").Str, "people.csv")

	w.Write("appian/people.csv", "id,name,boss,pay\n3,rep3,,30\n")
	harness.Equal(t, admin.Call("run_action", sync).Get("response_content.recordTypes.0.[status,rows]").Raw, `["SYNCED",1]`)
	harness.Equal(t, user.Call(fabricSQL, fabricQuery(names)).Get("[results,notices]").Raw, `[[{"names":"rep3"}]]`)

	// The cache may be emptied at any time.
	synced := func() (files []string) {
		_ = filepath.WalkDir(w.Dir, func(path string, _ fs.DirEntry, _ error) error {
			if filepath.Base(filepath.Dir(path)) == "fabric" && filepath.Ext(path) == ".duckdb" {
				files = append(files, path)
			}
			return nil
		})
		return files
	}
	harness.Equal(t, len(synced()), 1)
	harness.Must(t, os.Remove(synced()[0]))
	harness.Eventually(t, "the lost data is synced again", func() bool { return len(synced()) == 1 })
	harness.Equal(t, fabricRows(admin, names), `[{"names":"rep3"}]`)
}

// fabricStock returns a workspace's files for an API whose one row has the count.
func fabricStock(t *testing.T, count *atomic.Int64, settings string) harness.Files {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `[{"id":1,"n":%d}]`, count.Load())
	}))
	t.Cleanup(api.Close)
	return harness.Files{
		"specs/stock.json": `{"openapi":"3.0.3","info":{"title":"Stock","version":"1"},
			"paths":{"/items":{"get":{"operationId":"listItems","responses":{"200":{"description":"The items"}}}}}}`,
		"patchbay.yaml":      settings + "apps: {stock: {base_url: " + api.URL + "}}\n",
		"agents/reader.yaml": "apps: [appian]\n",
		"appian/appian.yaml": `
record_types:
  Hourly: {source: {app: stock, operationId: listItems}}
  Often: {source: {app: stock, operationId: listItems}, sync_every: 1s}
`,
	}
}

func TestFabricSyncsOnScheduleAsTheBackgroundIdentity(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	w := harness.NewWorkspace(t, fabricStock(t, &count, ""))
	// This user has no right to the app that is the source.
	user := fabricUser(w, w.Serve(), "rep6", "reader")
	const both = `SELECT h.n hourly, o.n often FROM Hourly h, Often o`
	harness.Equal(t, fabricRows(user, both), `[{"hourly":0,"often":0}]`)
	count.Store(1)
	harness.Eventually(t, "the schedule syncs", func() bool { return fabricRows(user, both) == `[{"hourly":0,"often":1}]` })
}

func TestFabricSearchesByMeaning(t *testing.T) {
	t.Parallel()
	// The model has a dimension for each topic, and one that all texts share.
	topics := [][]string{{"network", "connectivity", "vpn"}, {"invoice", "billing"}, {"companies", "firms"}}
	var embedded atomic.Int64
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Input []string `json:"input"`
		}
		harness.Must(t, json.UnmarshalRead(r.Body, &request))
		var data []any
		for i, text := range request.Input {
			vector := []float64{0.2, 0, 0, 0}
			for j, words := range topics {
				if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(text), word) }) {
					vector[j+1] = 1
				}
			}
			if strings.HasPrefix(text, "VPN drops") {
				embedded.Add(1)
			}
			data = append(data, map[string]any{"index": i, "embedding": vector})
		}
		_ = json.MarshalWrite(w, map[string]any{"data": data})
	}))
	t.Cleanup(model.Close)

	files := fabricShop()
	files["patchbay.yaml"] = "search: {embeddings: {base_url: " + model.URL + ", model: topics}}\n"
	// More than 100 hidden rows match as well as the one that sales may see.
	for i := range 120 {
		files["appian/orders.csv"] += fmt.Sprintf("%d,009,DE,rep3,1,1,2026-03-01T08:00:00Z,true,A VPN fault %d\n", 100+i, i)
	}
	files["appian/orders.csv"] += "4,008,FR,rep2,1,1,2026-03-01T08:00:00Z,true,VPN drops\n"
	w := harness.NewWorkspace(t, files)
	server := w.Serve()
	sales := fabricUser(w, server, "rep6", "default", "sales")

	search := fabricQuery(`SELECT list(id ORDER BY id) ids, count(*) n FROM Orders WHERE SMART_SEARCH(note, 'connectivity issues') > 0.5`)
	harness.Eventually(t, "the model is in use", func() bool { return !sales.Call(fabricSQL, search).Get("notices").Exists() })
	harness.Equal(t, sales.Call(fabricSQL, search).Get("results.0.ids").Raw, `[1,4]`)
	all := server.Connect().Call(fabricSQL, search)
	harness.Equal(t, all.Get("results.0.n").Int(), 100)
	harness.Contains(t, all.Get("notices").Raw, "only the 100 closest")
	// The background and the first query may each have embedded it.
	if n := embedded.Load(); n > 2 {
		t.Errorf("one text was embedded %d times", n)
	}
	harness.Equal(t, sales.Call(fabricMetadata, `{"query":"firms","searchMode":"SEMANTIC"}`).Get("[recordTypes.#.name,notice]").Raw, `[["Customers"]]`)
}
