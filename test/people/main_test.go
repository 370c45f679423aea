package people_test

import (
	"net/http"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/postgres"
)

func TestMain(m *testing.M) { harness.Main(m) }

// eachDatabase runs test with the setting for SQLite, which is none, and under the
// build tag integration with one for PostgreSQL.
func eachDatabase(t *testing.T, test func(t *testing.T, setting string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { t.Parallel(); test(t, "") })
	if postgres.Required {
		t.Run("postgres", func(t *testing.T) { t.Parallel(); test(t, "database: "+postgres.URL(t)+"\n") })
	}
}

// secretKey is what replicas share.
const secretKey = "PATCHBAY_SECRET_KEY=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func newWorkspace(t *testing.T, files harness.Files) *harness.Workspace {
	w := harness.NewWorkspace(t, files)
	w.Env = []string{secretKey}
	return w
}

func newKey(w *harness.Workspace, user, agent string, flags ...string) string {
	w.T.Helper()
	return w.Run(append([]string{"key", "create", "--json", "--user", user, "--agent", agent}, flags...)...).Get("key").Str
}

// knock asks for a session with a key or a token.
func knock(server *harness.Server, path, key string) harness.Response {
	return server.Do(http.MethodPost, path, initialize, "Authorization", "Bearer "+key)
}

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`
