//go:build integration

package credentials_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/browser"
)

// A real browser applies the pages' referrer, cookie and content policies.
func TestChromiumConnectsAnAccount(t *testing.T) {
	t.Parallel()
	s := newService(t)
	otherSite := strings.Replace(s.URL, "127.0.0.1", "localhost", 1)
	grant := s.oauth(fmt.Sprintf(`, auth_url: "%s/authorize", per_user: true, params: {account: first}`, otherSite))
	w := newWorkspace(t, "", s.app("crm", "[{type: api_key, name: X-Tenant, per_user: true}, "+grant+"]"))
	owner := user{w.Serve().Connect()}

	page := browser.Open(t, owner.link("crm"))
	page.Accessible()
	page.Screenshot("connect")
	page.Type("input", "tenant-7")
	page.Click("button")
	page.WaitText("crm is connected")
	owner.is("crm", "first")
}
