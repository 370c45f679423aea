//go:build integration

package appian_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/postgres"
)

func TestFabricReplicas(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	files := fabricStock(t, &count, "database: "+postgres.URL(t)+"\n")
	var replicas []*harness.Client
	for range 2 {
		w := harness.NewWorkspace(t, files)
		w.Env = []string{"PATCHBAY_SECRET_KEY=" + strings.Repeat("0123456789abcdef", 4)}
		replicas = append(replicas, w.Serve().Connect())
		harness.Equal(t, fabricRows(replicas[len(replicas)-1], `SELECT n FROM Hourly`), `[{"n":0}]`)
	}
	for i, replica := range replicas {
		want := fmt.Sprintf(`[{"n":%d}]`, count.Add(1))
		replica.Call("run_action", fabricAction("sync_records", ""))
		harness.Equal(t, fabricRows(replica, `SELECT n FROM Hourly`), want)
		harness.Eventually(t, "the other replica syncs", func() bool { return fabricRows(replicas[1-i], `SELECT n FROM Hourly`) == want })
	}
}
