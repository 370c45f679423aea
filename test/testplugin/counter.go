package main

import (
	"context"
	"fmt"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/ui"
)

type count struct {
	N    int      `json:"n,omitzero" maximum:"2"`
	Tags []string `json:"tags,omitempty"`
}

// counter is a page that shows its arguments, and opens itself and the overview.
func counter(_ context.Context, _ *sdk.Call, in count) (*sdk.Result, error) {
	return ui.Page("Counting", ui.Props{"said": fmt.Sprint("at ", in.N, " with ", in.Tags)}, ui.Column(
		ui.New("Text", ui.Props{"text": ui.Read("said")}),
		ui.New("Button", ui.Props{"label": "More"}).When("press", ui.Open("", ui.Props{"n": in.N + 1, "tags": in.Tags})),
		ui.New("Button", ui.Props{"label": "Leave"}).When("press", ui.Open("overview", nil)),
	))
}
