package documents_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

func TestSearchByMeaning(t *testing.T) {
	var embedded, shift atomic.Int64
	// This model knows one topic, and gives it an axis that the test can move.
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var items []string
		for n, text := range gjson.GetBytes(body, "input").Array() {
			vector, axis := []string{"0", "0", "0", "0"}, shift.Load()
			if strings.Contains(text.Str, "holiday") || strings.Contains(text.Str, "vacation") {
				axis++
			}
			if strings.Contains(text.Str, "Staff") {
				embedded.Add(1)
			}
			vector[axis] = "1"
			items = append(items, fmt.Sprintf(`{"index":%d,"embedding":[%s]}`, n, strings.Join(vector, ",")))
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"data":[%s]}`, strings.Join(items, ","))
	}))
	defer endpoint.Close()
	settings := fmt.Sprintf("search: {embeddings: {base_url: %q, model: topics}}", endpoint.URL)
	w := workspace(t, settings, harness.Files{"leave.txt": "Staff get 27 days of holiday.", "cars.txt": "Parking is free."})
	search := func(s *harness.Server) string {
		return user{s.Connect()}.do("semantic_search", "query", "vacation").Get("results.#.text").Raw
	}
	const want = `["Staff get 27 days of holiday."]`

	server := w.Serve()
	harness.Equal(t, search(server), want)
	server.Stop()
	server = w.Serve()
	harness.Equal(t, search(server), want)
	harness.Equal(t, embedded.Load(), 1)

	// Another model's vectors are not mixed with the old ones.
	server.Stop()
	shift.Store(2)
	server = w.Serve()
	harness.Equal(t, search(server), want)
	harness.Equal(t, embedded.Load(), 2)

	// An edit shows even if it keeps the file's size and time.
	before, err := os.Stat(w.Path("documents/leave.txt"))
	harness.Must(t, err)
	w.Write("documents/leave.txt", "Staff get 30 days of holiday.")
	harness.Must(t, os.Chtimes(w.Path("documents/leave.txt"), before.ModTime(), before.ModTime()))
	harness.Equal(t, search(server), `["Staff get 30 days of holiday."]`)
}
