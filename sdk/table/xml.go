package table

import (
	"errors"
	"html"
	"io"
	"strings"
)

// An xmlScanner walks the tags of a workbook's large parts. Package encoding/xml
// takes ten times as long, and allocates for each tag.
type xmlScanner struct {
	content io.Reader
	buffer  []byte
	block   string
	last    bool
	depth   int

	// name is the current tag's, without its prefix. A tag like <a/> opens and closes.
	name, attributes string
	opens, closes    bool
	// text is what stands between the tag and the one before, with its entities.
	text string
}

// next moves to the next tag. It returns [io.EOF] only after a whole document.
func (x *xmlScanner) next() error {
	x.text = ""
	for {
		start := strings.IndexByte(x.block, '<')
		end := -1
		if start >= 0 {
			end = markupLength(x.block[start:])
		}
		if end < 0 {
			if err := x.refill(); err != nil {
				return err
			}
			continue
		}
		tag := x.block[start+1 : start+end-1]
		if x.text, x.block = x.text+x.block[:start], x.block[start+end:]; len(x.text) > MaxRowBytes {
			return errLongCell()
		}
		if data, ok := strings.CutPrefix(tag, "![CDATA["); ok {
			x.text += html.EscapeString(strings.TrimSuffix(data, "]]"))
		} else if tag != "" && tag[0] != '!' && tag[0] != '?' {
			x.enter(tag)
			return nil
		}
	}
}

func errLongCell() error { return tooLarge("a cell is longer than the limit of %d bytes", MaxRowBytes) }

// markupLength returns the length of the tag, comment or CDATA that starts s, or -1.
func markupLength(s string) int {
	if len(s) > 2 && s[1] == '!' && (s[2] == '-' || s[2] == '[') {
		ending := "-->"
		if s[2] == '[' {
			ending = "]]>"
		}
		if at := strings.Index(s, ending); at >= 0 {
			return at + len(ending)
		}
		return -1
	}
	var quote byte
	for i := 1; i < len(s); i++ {
		switch c := s[i]; {
		case c > '>':
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '>':
			return i + 1
		case c == '"' || c == '\'':
			quote = c
		}
	}
	return -1
}

func (x *xmlScanner) enter(tag string) {
	x.opens = tag[0] != '/'
	x.closes = !x.opens || tag[len(tag)-1] == '/'
	start, end := 0, 0
	if !x.opens {
		start, end = 1, 1
	}
	for ; end < len(tag) && tag[end] > ' ' && tag[end] != '/'; end++ {
		if tag[end] == ':' {
			start = end + 1
		}
	}
	x.name, x.attributes = tag[start:end], tag[end:]
	if x.opens {
		x.depth++
	}
	if x.closes {
		x.depth--
	}
}

func (x *xmlScanner) refill() (err error) {
	switch {
	case x.last && x.depth == 0 && x.name != "":
		return io.EOF
	case x.last:
		return unreadable(errors.New("its XML ends early"))
	case len(x.block) > MaxRowBytes:
		return errLongCell()
	}
	x.block, x.last, err = extend(x.block, x.content, &x.buffer)
	return err
}

// attribute takes the next attribute off the current tag. Its name is "" after the last.
func (x *xmlScanner) attribute() (name, value string) {
	name, rest, _ := strings.Cut(x.attributes, "=")
	for rest != "" && rest[0] <= ' ' {
		rest = rest[1:]
	}
	if rest == "" {
		return "", ""
	}
	value, x.attributes, _ = strings.Cut(rest[1:], rest[:1])
	return strings.TrimSpace(name), value
}
