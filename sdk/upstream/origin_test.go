package upstream_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/patchbay-gateway/patchbay/sdk/upstream"
)

func TestSameOrigin(t *testing.T) {
	tests := []struct {
		home, other string
		want        bool
	}{
		{"https://example.com/v1", "https://EXAMPLE.com:443/v2", true},
		{"http://example.com", "https://example.com", true},
		{"https://example.com", "http://example.com", false},
		{"https://example.com", "http://example.com:443", false},
		{"http://example.com:8080", "https://example.com", false},
		{"https://example.com", "https://example.com:8443", false},
		{"https://example.com", "https://files.example.com", false},
		{"https://example.com", "https://example.com@example.org", false},
	}
	for _, tt := range tests {
		home, _ := url.Parse(tt.home)
		other, _ := url.Parse(tt.other)
		if got := upstream.SameOrigin(home, other); got != tt.want {
			t.Errorf("SameOrigin(%s, %s) = %t", tt.home, tt.other, got)
		}
	}
}

func TestConfineAcrossARedirect(t *testing.T) {
	seen := make(chan string, 2)
	record := func(r *http.Request) { seen <- r.Header.Get("X-Key") + "|" + r.URL.RawQuery + "|" + r.Referer() }
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { record(r) }))
	defer other.Close()
	home := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		record(r)
		http.Redirect(w, r, other.URL, http.StatusFound)
	}))
	defer home.Close()

	u, _ := url.Parse(home.URL)
	client := http.Client{Transport: upstream.Confine(home.Client().Transport, u, func(r *http.Request) {
		r.Header.Set("X-Key", "secret")
		r.URL.RawQuery = "k=secret"
	})}
	resp, err := client.Get(home.URL)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	for _, want := range []string{"secret|k=secret|", "||" + home.URL} {
		if got := <-seen; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
