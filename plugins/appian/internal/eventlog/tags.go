package eventlog

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"strings"
	"unsafe"
)

// maxTag bounds one tag or comment, in bytes.
const maxTag = 16 << 20

// A tag opens an element, closes one, or both. Its texts last until the next tag is read.
type tag struct {
	name, key, value string
	opens, closes    bool
}

// A tagScanner reads the tags of an XML document, and of their attributes only
// key and value: XES keeps all it has to say there. Unlike encoding/xml it
// allocates nothing, which matters for files with millions of tags.
type tagScanner struct {
	source io.Reader
	// buffer[at:] is yet to be scanned, and lines counts those before the buffer.
	buffer    []byte
	at, lines int
	tag
}

func newTagScanner(source io.Reader) *tagScanner {
	return &tagScanner{source: source, buffer: make([]byte, 0, 256<<10)}
}

func (s *tagScanner) line() int { return 1 + s.lines + bytes.Count(s.buffer[:s.at], []byte{'\n'}) }

// next reads a tag. It returns [io.EOF] after the last one.
func (s *tagScanner) next() error {
	for {
		rest := unsafe.String(unsafe.SliceData(s.buffer), len(s.buffer))[s.at:]
		i := strings.IndexByte(rest, '<')
		if i < 0 {
			s.at = len(s.buffer)
			if err := s.fill(); err != nil {
				return err
			}
			continue
		}
		s.at += i
		n, err := s.scan(rest[i:])
		if err != nil {
			return err
		}
		if n == 0 {
			if err := s.fill(); errors.Is(err, io.EOF) {
				return io.ErrUnexpectedEOF
			} else if err != nil {
				return err
			}
			continue
		}
		if s.at += n; s.name != "" {
			return nil
		}
	}
}

// fill drops what has been scanned, and reads more.
func (s *tagScanner) fill() error {
	s.lines = s.line() - 1
	rest, room := s.buffer[s.at:], s.buffer[:cap(s.buffer)]
	if len(rest) >= maxTag {
		return fmt.Errorf("a tag is over %d MiB, which is the limit", maxTag>>20)
	} else if len(rest) > len(room)/2 {
		room = make([]byte, 2*len(room))
	}
	kept := copy(room, rest)
	n := kept
	var err error
	// io.ReadFull would hide a source's own ErrUnexpectedEOF, which says that it is cut short.
	for read := 0; n < len(room) && err == nil; n += read {
		read, err = s.source.Read(room[n:])
	}
	s.buffer, s.at = room[:n], 0
	if n > kept && errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// scan reads the markup at the start of text and returns its length, or 0 if it
// goes on past the text. What is no tag leaves the name empty.
func (s *tagScanner) scan(text string) (int, error) {
	s.tag = tag{}
	if len(text) < 2 {
		return 0, nil
	}
	if text[1] == '!' || text[1] == '?' {
		return skipMarkup(text)
	}
	i := 1
	if s.opens = text[1] != '/'; !s.opens {
		s.closes, i = true, 2
	}
	start := i
	for ; i < len(text) && text[i] > ' ' && text[i] != '>' && text[i] != '/'; i++ {
		if text[i] == ':' {
			start = i + 1
		}
	}
	s.name = text[start:i]
	for {
		if i = skipSpace(text, i); i == len(text) || text[i] == '/' && i+1 == len(text) {
			return 0, nil
		}
		switch {
		case s.name == "":
			return 0, errors.New(`a "<" starts no tag`)
		case text[i] == '>':
			return i + 1, nil
		case text[i] == '/' && text[i+1] == '>':
			s.closes = true
			return i + 2, nil
		}
		n, err := s.scanAttribute(text[i:])
		if n == 0 {
			return 0, err
		}
		i += n
	}
}

func (s *tagScanner) scanAttribute(text string) (int, error) {
	i := 0
	for i < len(text) && inName(text[i]) {
		i++
	}
	name := text[:i]
	equals := skipSpace(text, i)
	quote := skipSpace(text, min(equals+1, len(text)))
	if quote == len(text) {
		return 0, nil
	}
	if name == "" || text[equals] != '=' || text[quote] != '"' && text[quote] != '\'' {
		return 0, fmt.Errorf(`the tag %.40s has an attribute that is not name="value"`, s.name)
	}
	size := strings.IndexByte(text[quote+1:], text[quote])
	if size < 0 {
		return 0, nil
	}
	switch value := text[quote+1:][:size]; name {
	case "key":
		s.key = unescape(value)
	case "value":
		s.value = unescape(value)
	}
	return quote + size + 2, nil
}

func inName(b byte) bool { return b > '?' || b >= '-' && b <= ':' && b != '/' }

func unescape(text string) string {
	if strings.IndexByte(text, '&') < 0 {
		return text
	}
	return html.UnescapeString(text)
}

func skipSpace(text string, i int) int {
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return i
}

// skipMarkup is scan for comments, declarations and character data.
func skipMarkup(text string) (int, error) {
	opening, closing := "<!", ">"
	for _, pair := range [][2]string{{"<?", "?>"}, {"<!--", "-->"}, {"<![CDATA[", "]]>"}} {
		if strings.HasPrefix(text, pair[0]) {
			opening, closing = pair[0], pair[1]
		}
	}
	inner, _, ok := strings.Cut(text[len(opening):], closing)
	switch {
	case !ok:
		return 0, nil
	case opening == "<!" && strings.Contains(inner, "["):
		return 0, errors.New("the DOCTYPE has declarations of its own, which XES does not use; remove it")
	}
	return len(opening) + len(inner) + len(closing), nil
}
