package main

import (
	"testing"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/plugintest"
)

func TestPlugin(t *testing.T) {
	plugintest.Run(t, plugintest.Suite{
		Config: sdk.Config{Settings: sdk.JSON(`{"terms": {"SLA": "Service level agreement"}}`)},
		Examples: []plugintest.Example{
			{Action: "define", Input: `{"term": "SLA"}`, Want: `{"meaning": "Service level agreement"}`},
			{Action: "define", Input: `{"term": "KPI"}`, WantCode: sdk.CodeNotFound},
		},
	})
}
