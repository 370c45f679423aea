package shape_test

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-gateway/patchbay/sdk"
)

func decode(t *testing.T, doc sdk.JSON) (v any) {
	t.Helper()
	if err := json.Unmarshal(doc, &v); err != nil {
		t.Fatalf("%.200s: %v", doc, err)
	}
	return v
}

func sameValue(t *testing.T, a, b sdk.JSON) bool {
	t.Helper()
	return reflect.DeepEqual(decode(t, a), decode(t, b))
}
