package mcpserver

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// A splicer keeps long strings out of the library's encoder, which scans a value
// again for each MarshalJSON method around it: two thirds of a large call's
// cost. The library encodes a marker, and the string is written in its place.
type splicer struct {
	// marker is random and never sent, so no client or upstream can forge it.
	marker string
	held   []func(out []byte) []byte
}

// hold returns the stand-in for a string that write appends, escaped for JSON
// and without quotes.
func (s *splicer) hold(write func(out []byte) []byte) string {
	s.held = append(s.held, write)
	return s.marker + strconv.Itoa(len(s.held)-1)
}

func (s *splicer) holdText(text []byte) string {
	return s.hold(func(out []byte) []byte {
		// Invalid UTF-8 is replaced, which is all that the error would report.
		// The opening quote is written over the one that is already there.
		out, _ = jsontext.AppendQuote(out[:len(out)-1], text)
		return out[:len(out)-1]
	})
}

// splice appends an encoded message, with the held strings in their places.
func (s *splicer) splice(out, message []byte) []byte {
	for len(s.held) > 0 {
		before, after, found := bytes.Cut(message, []byte(s.marker))
		if !found {
			break
		}
		end := bytes.IndexByte(after, '"')
		n, _ := strconv.Atoi(string(after[:end]))
		out, message = s.held[n](append(out, before...)), after[end:]
	}
	return append(out, message...)
}
