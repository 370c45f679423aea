package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/patchbay-gateway/patchbay/gateway/internal/access"
	"github.com/patchbay-gateway/patchbay/sdk"
)

// people are those who may call: users, their keys, and the identity provider.
type people struct{}

func (g *Gateway) openPeople(context.Context) error { return nil }

func (g *Gateway) routePeople(*http.ServeMux, Front) {}

// callerNow returns a caller who was authenticated earlier, with the rights that
// they have now.
func (g *Gateway) callerNow(_ context.Context, caller access.Caller) (access.Caller, error) {
	return caller, nil
}

// authenticate returns the request's caller, or else refuses the request.
func (g *Gateway) authenticate(w http.ResponseWriter, r *http.Request, front Front) (access.Caller, bool) {
	var bearer string
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		bearer = strings.TrimSpace(token)
	}
	key := cmp.Or(r.Header.Get("Apigene-Api-Key"), bearer)
	given, want := sha256.Sum256([]byte(key)), sha256.Sum256([]byte(front.AdminKey))
	if key != "" && subtle.ConstantTimeCompare(given[:], want[:]) == 1 {
		return access.Admin(), true
	}
	w.Header().Set("WWW-Authenticate", "Bearer")
	refuse(w, http.StatusUnauthorized, sdk.Errorf(sdk.CodeAuthRequired, "the key is missing or not valid").
		WithHint("send Authorization: Bearer KEY"))
	return access.Caller{}, false
}
