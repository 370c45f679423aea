package gateway_test

import (
	"net/http/httptest"
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/patchbay-gateway/patchbay/examples/helpdesk"
	"github.com/patchbay-gateway/patchbay/test/harness"
)

// TestStories runs the scripts in testdata, each of which is something that an
// operator does at the command line. $API is a helpdesk of the script's own.
func TestStories(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			api := httptest.NewServer(helpdesk.New("sample-token"))
			env.Defer(api.Close)
			env.Setenv("API", api.URL)
			env.Setenv("REPO", harness.Root())
			env.Setenv("PATH", harness.Bin("")+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("TMPDIR", os.TempDir())
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}
