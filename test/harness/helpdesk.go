package harness

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/patchbay-gateway/patchbay/examples/helpdesk"
)

// HelpdeskToken is what the API of [Helpdesk] expects.
const HelpdeskToken = "helpdesk-token-for-tests"

// Helpdesk starts the sample API and returns a workspace that has it as the app
// helpdesk. The settings end inside that app's entry, and more is appended.
func Helpdesk(t testing.TB, more string) *Workspace {
	t.Helper()
	api := httptest.NewServer(helpdesk.New(HelpdeskToken))
	t.Cleanup(api.Close)
	return NewWorkspace(t, Files{
		"specs/helpdesk.yaml": ReadFile(t, Root("specs", "helpdesk.yaml")),
		".env":                "HELPDESK_TOKEN=" + HelpdeskToken + "\n",
		"patchbay.yaml": fmt.Sprintf("apps:\n  helpdesk:\n    base_url: %s\n    auth: {type: bearer, token: \"${HELPDESK_TOKEN}\"}\n%s",
			api.URL, more),
	})
}
