package credentials_test

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

const keyFile = ".patchbay/secret.key"

func refusesToStart(w *harness.Workspace, reason string) {
	w.T.Helper()
	server := harness.Start(w.T, w.Command("serve", "--listen", "127.0.0.1:0"))
	harness.Equal(w.T, server.Wait(), 1)
	harness.Contains(w.T, server.Log.String(), reason)
}

// whileRefreshing runs work while the user's calls each refresh the token.
func whileRefreshing(s *service, u user, work func()) {
	s.change(func(s *serviceState) { s.lifetime = -1; clear(s.access) })
	var done atomic.Bool
	var calls sync.WaitGroup
	calls.Go(func() {
		for last := false; !last && !u.T.Failed(); {
			last = done.Load()
			u.is("crm", "first")
		}
	})
	defer calls.Wait()
	defer done.Store(true)
	work()
}

func TestTheKeyFileRotatesWhileServing(t *testing.T) {
	t.Parallel()
	s := newService(t)
	w := newWorkspace(t, "", s.app("crm", s.signIn(true)))
	server := w.Serve()
	owner, sales := user{server.Connect()}, newUser(w, server, "sales")
	newBrowser(t).signIn(owner.link("crm"), "first")
	pending, oldKey := sales.link("crm"), w.Read(keyFile)

	whileRefreshing(s, owner, func() { w.Run("credential", "rotate-key"); w.Run("credential", "rotate-key") })
	newBrowser(t).signIn(pending, "second")
	server.Stop()
	info, err := os.Stat(w.Path(keyFile))
	harness.Must(t, err)
	harness.Equal(t, info.Mode().Perm(), 0o600)

	// A rotation that is cut short leaves a key in the file that the database never got.
	newKey, _, _ := strings.Cut(w.Read(keyFile), "\n")
	w.Write(keyFile, "a-key-that-never-came-into-use\r\n"+newKey+"\r\n")
	harness.Contains(t, w.Run("call", "crm", "me").Stdout, "first")

	w.Write(keyFile, oldKey)
	refusesToStart(w, "secret.key")
	harness.Equal(t, w.Run("credential", "delete", "--all", "--json").Get("deleted").Int(), 2)
	user{w.Serve().Connect()}.link("crm")
}

func TestThePassphraseRotatesWhileServing(t *testing.T) {
	eachDatabase(t, func(t *testing.T, database string) {
		s := newService(t)
		w := newWorkspace(t, database, s.app("crm", s.signIn(true)))
		w.Env = []string{passphrase}
		server := w.Serve()
		owner := user{server.Connect()}
		newBrowser(t).signIn(owner.link("crm"), "first")
		harness.Contains(t, w.Try("credential", "rotate-key").Stderr, "PATCHBAY_NEW_SECRET_KEY")

		const next = "the passphrase that comes next"
		w.Env = []string{passphrase, "PATCHBAY_NEW_SECRET_KEY=" + next}
		whileRefreshing(s, owner, func() { w.Run("credential", "rotate-key") })
		server.Stop()

		w.Env = []string{passphrase}
		refusesToStart(w, "PATCHBAY_SECRET_KEY is not the key")
		w.Env = []string{"PATCHBAY_SECRET_KEY=" + next + "\n"}
		harness.Contains(t, w.Run("call", "crm", "me").Stdout, "first")
	})
}

func TestReplicasMustShareAKey(t *testing.T) {
	eachDatabase(t, func(t *testing.T, database string) {
		w := newWorkspace(t, database)
		w.Env = []string{"PATCHBAY_SECRET_KEY=short"}
		refusesToStart(w, "too short")
		if database != "" {
			w.Env = nil
			refusesToStart(w, "PATCHBAY_SECRET_KEY is not set")
			w.Env = []string{passphrase}
			w.Serve()
			other := replica(t, w)
			other.Env = []string{passphrase + ", but another"}
			refusesToStart(other, "PATCHBAY_SECRET_KEY is not the key")
		}
	})
}
