// Package media sorts media types into the families that are written and read
// alike.
package media

import "strings"

// A Kind is a family of media types.
type Kind int

// The families. Other has every type whose name does not say how to read it,
// such as application/octet-stream.
const (
	Other Kind = iota
	JSON
	JSONLines
	JSONSequence
	EventStream
	Form
	Multipart
	XML
	Text
	Binary
)

// Name returns a Content-Type's media type, in lower case and without
// parameters.
func Name(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// KindOf returns the family of a Content-Type.
func KindOf(contentType string) Kind {
	top, sub, _ := strings.Cut(Name(contentType), "/")
	switch sub {
	case "json", "x-json":
		return JSON
	case "x-ndjson", "ndjson", "jsonl", "x-jsonl", "jsonlines", "x-jsonlines", "stream+json":
		return JSONLines
	case "json-seq":
		return JSONSequence
	case "event-stream":
		return EventStream
	case "x-www-form-urlencoded":
		return Form
	case "xml":
		return XML
	case "pdf", "zip", "gzip", "x-gzip", "x-tar", "protobuf", "x-protobuf", "msgpack", "cbor":
		return Binary
	}
	switch {
	case strings.HasSuffix(sub, "+json"), strings.HasPrefix(sub, "x-amz-json"):
		return JSON
	case strings.HasSuffix(sub, "+json-seq"):
		return JSONSequence
	case strings.HasSuffix(sub, "+xml"):
		return XML
	case top == "multipart":
		return Multipart
	case top == "text":
		return Text
	case top == "image", top == "audio", top == "video", top == "font":
		return Binary
	}
	return Other
}
