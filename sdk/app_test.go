package sdk_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/sdk"
)

type upload struct {
	ID     int64      `json:"id" jsonschema:"The ticket"`
	File   sdk.File   `json:"file" jsonschema:"What to attach"`
	More   []sdk.File `json:"more,omitempty"`
	Extra  sdk.JSON   `json:"extra,omitzero"`
	Digest []byte     `json:"digest,omitempty"`
	Due    time.Time  `json:"due,omitzero"`
	Small  int8       `json:"small,omitzero"`
}

func same[T any](_ context.Context, _ *sdk.Call, in T) (T, error) { return in, nil }

func TestDerivedSchemas(t *testing.T) {
	app := sdk.NewApp("Test", "")
	sdk.Handle(app, sdk.Action{ID: "upload"}, same[*upload])
	sdk.Handle(app, sdk.Action{ID: "none"}, same[struct{}])
	manifest, err := app.Describe(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"type":                        `"object"`,
		"required":                    `["id","file"]`,
		"properties.id.description":   `"The ticket"`,
		"properties.file.required":    `["content_base64"]`,
		"properties.file.description": `"What to attach"`,
		"properties.more.items.properties.content_base64.contentEncoding": `"base64"`,
		"properties.more.items.description":                               ``,
		"properties.extra":                                                `true`,
		"properties.digest.type":                                          `"string"`,
		"properties.due.type":                                             `"string"`,
	} {
		if got := gjson.GetBytes(manifest.Actions[0].Input, path).Raw; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	if input := manifest.Actions[1].Input; input != nil {
		t.Errorf("an action without arguments has the input %s", input)
	}
}

func TestInputWithoutASchemaIsReported(t *testing.T) {
	type tree struct{ Children []tree }
	app := sdk.NewApp("Test", "")
	sdk.Handle(app, sdk.Action{ID: "grow"}, same[tree])
	if _, err := app.Describe(t.Context(), nil); !strings.Contains(fmt.Sprint(err), `"grow" needs an Input schema`) {
		t.Errorf("got %v", err)
	}
}

func TestTypedCall(t *testing.T) {
	app := sdk.NewApp("Test", "")
	sdk.Handle(app, sdk.Action{ID: "upload"}, same[upload])
	const input = `{"id":9007199254740993,"file":{"filename":"a","content_base64":"/w=="},"extra":{"b":1.10,"a":1}}`
	if result, err := app.Call(t.Context(), &sdk.Call{Action: "upload", Input: sdk.JSON(input)}); err != nil || string(result.Body) != input {
		t.Errorf("got %+v, %v", result, err)
	}
	for input, field := range map[string]string{`{"small":300}`: "small", `{"file":{"content_base64":"!"}}`: "file.content_base64"} {
		_, err := app.Call(t.Context(), &sdk.Call{Action: "upload", Input: sdk.JSON(input)})
		if e := sdk.AsError(err, ""); e.Code != sdk.CodeInvalidArgument || e.Field != field {
			t.Errorf("%s gave %+v", input, e)
		}
	}
}

func TestSettings(t *testing.T) {
	for given, want := range map[string]string{
		``:                  "eu 0 <nil>",
		`null`:              "eu 0 <nil>",
		`{"limit":5}`:       "eu 5 <nil>",
		`{"limt":5}`:        "eu 0 apps.crm.settings.limt: is not a key that the plugin knows",
		`{"limit":"token"}`: "eu 0 apps.crm.settings.limit: is not a valid int",
	} {
		settings := struct {
			Region string `json:"region"`
			Limit  int    `json:"limit"`
		}{Region: "eu"}
		app := sdk.NewApp("Test", "")
		app.Settings(&settings)
		err := app.Configure(t.Context(), sdk.Config{App: "crm", Settings: sdk.JSON(given)})
		if got := fmt.Sprint(settings.Region, " ", settings.Limit, " ", err); got != want {
			t.Errorf("%s gave %q, want %q", given, got, want)
		}
	}
}
