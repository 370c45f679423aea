package model

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/patchbay-gateway/patchbay/sdk"
)

// The longest names of tools and of their arguments, and ids of calls, that every provider takes.
const (
	maxToolName     = 64
	maxArgumentName = 64
	maxCallID       = 40
)

// wireName returns a name as it is if providers take it, and else one that they
// take and that no other name gets.
func wireName(name string, longest int) string {
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, name)
	if safe == name && name != "" && len(name) <= longest {
		return name
	}
	return fmt.Sprintf("%.*s_%08x", longest-9, safe, crc32.ChecksumIEEE([]byte(name)))
}

// parameters returns the tool's schema as providers take it: an object with
// properties that are plainly named, and no choice at the top. The tool still checks all of its own.
func (t Tool) parameters() sdk.JSON {
	schema := []byte(t.Input)
	if t.Input.Kind() != '{' {
		schema = []byte("{}")
	}
	var typed, hasProperties bool
	gjson.ParseBytes(schema).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "type":
			typed = value.Str == "object"
		case "properties":
			hasProperties = true
			if properties := renamed(value, wireArgument); properties != nil {
				schema, _ = sjson.SetRawBytes(schema, "properties", properties)
				schema, _ = sjson.DeleteBytes(schema, "dependentRequired")
			}
		case "required":
			for i, name := range value.Array() {
				if wire := wireArgument(name.Str); wire != name.Str && value.IsArray() {
					schema, _ = sjson.SetBytes(schema, fmt.Sprint("required.", i), wire)
				}
			}
		case "oneOf", "anyOf", "allOf", "not", "enum":
			schema, _ = sjson.DeleteBytes(schema, key.Str)
		}
		return true
	})
	if !typed {
		schema, _ = sjson.SetBytes(schema, "type", "object")
	}
	if !hasProperties {
		schema, _ = sjson.SetRawBytes(schema, "properties", []byte("{}"))
	}
	return schema
}

// wireArgument is [wireName] for an argument, which may also have dots. One name such
// as filter[id] or $top would have Anthropic refuse the whole request.
func wireArgument(name string) string {
	if plain := strings.ReplaceAll(name, ".", "_"); wireName(plain, maxArgumentName) == plain {
		return name
	}
	return wireName(name, maxArgumentName)
}

// wireArguments returns the call's arguments as the model wrote them.
func (c ToolCall) wireArguments(tools []Tool) sdk.JSON {
	if len(c.Arguments) == 0 {
		return sdk.JSON("{}")
	}
	arguments := renamed(gjson.ParseBytes(c.Arguments), func(name string) string {
		declares := func(t Tool) bool {
			return t.Name == c.Name && gjson.GetBytes(t.Input, "properties").Map()[name].Exists()
		}
		if wire := wireArgument(name); wire != name && slices.ContainsFunc(tools, declares) {
			return wire
		}
		return name
	})
	if arguments != nil {
		return arguments
	}
	return c.Arguments
}

// ownArguments gives a model's arguments the names that the tool has for them.
func (t Tool) ownArguments(arguments sdk.JSON) sdk.JSON {
	own := map[string]string{}
	for name := range gjson.GetBytes(t.Input, "properties").Keys() {
		own[wireArgument(name.Str)] = name.Str
	}
	restored := renamed(gjson.ParseBytes(arguments), func(name string) string { return cmp.Or(own[name], name) })
	if restored.IsValid() { // not if an argument is there under both of its names
		return restored
	}
	return arguments
}

// renamed returns an object with other names for its members, or nil if none changes.
func renamed(object gjson.Result, rename func(string) string) sdk.JSON {
	changes := false
	for name := range object.Keys() {
		changes = changes || rename(name.Str) != name.Str
	}
	if !changes || !object.IsObject() {
		return nil
	}
	out := []byte("{")
	for name, value := range object.All() {
		out, _ = jsontext.AppendQuote(out, rename(name.Str)) // invalid UTF-8 is replaced
		out = append(append(append(out, ':'), value.Raw...), ',')
	}
	out[len(out)-1] = '}'
	return out
}
