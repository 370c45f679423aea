// Package signature is an action's arguments as callers see them.
package signature

import (
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/sdk"
)

// Schemas looks up one of an app's shared schemas.
type Schemas func(name string) (sdk.JSON, bool)

// A Signature binds and describes one action's arguments.
type Signature struct{ action *sdk.Action }

// Arguments are a call's arguments, sorted into the places where they travel.
type Arguments struct {
	Params []sdk.Value
	Input  sdk.JSON
	Pages  int
}

// New returns the signature of an action.
func New(action *sdk.Action, _ Schemas, _ map[string]sdk.JSON) *Signature {
	return &Signature{action}
}

// Bind sorts a flat context into parameters and input.
func (s *Signature) Bind(context sdk.JSON) (Arguments, error) {
	var args Arguments
	for _, p := range s.action.Params {
		if v := gjson.GetBytes(context, gjson.Escape(p.Name)); v.Exists() {
			args.Params = append(args.Params, sdk.Value{In: p.In, Name: p.Name, Value: sdk.JSON(v.Raw)})
		}
	}
	if s.action.Input != nil {
		args.Input = context
	}
	return args, nil
}

// Names returns the flat names.
func (s *Signature) Names() (all, required []string) { return nil, nil }

// Pinned returns the pin keys that apply.
func (s *Signature) Pinned() []string { return nil }

// Parameters describes the arguments.
func (s *Signature) Parameters(int) sdk.JSON { return sdk.JSON("{}") }

// Response outlines the output.
func (s *Signature) Response(int) sdk.JSON { return nil }

// Part describes a part that was cut.
func (s *Signature) Part(path string, _ int) (sdk.JSON, error) {
	return nil, sdk.Errorf(sdk.CodeNotFound, "no part %q", path)
}

// InputSchema is the JSON Schema of the flat context.
func (s *Signature) InputSchema() sdk.JSON { return sdk.JSON(`{"type":"object"}`) }
