package extract

import (
	"bytes"
	"compress/zlib"
	"io"
	"regexp"
)

// maxInflated is how much of a PDF's compressed data is checked.
const maxInflated = 256 << 20

var (
	streamStart   = regexp.MustCompile(`^stream[ \t]*(\r\n|\n|\r)`)
	pictureStream = regexp.MustCompile(`/Subtype\s*/Image\b`)
	flateStream   = regexp.MustCompile(`/Filter\s*\[?\s*/FlateDecode\b`)
)

// survey goes through a PDF's streams. It reports whether any is a picture, and whether
// any other fails to unpack. PDFium reads what it can of such a one, and says nothing.
func survey(data []byte) (pictures, broken bool) {
	// Anyone may open a file that has only an owner's password, but its streams are scrambled.
	scrambled, room := bytes.Contains(data, []byte("/Encrypt")), int64(maxInflated)
	for {
		at := bytes.Index(data, []byte("stream"))
		if at < 0 {
			return pictures, broken
		}
		entries, start := data[max(0, bytes.LastIndex(data[:at], []byte("obj"))):at], streamStart.Find(data[at:min(at+20, len(data))])
		if start == nil || !bytes.HasSuffix(bytes.TrimSpace(entries), []byte(">>")) {
			data = data[at+1:]
			continue
		}
		var content []byte
		content, data, _ = bytes.Cut(data[at+len(start):], []byte("endstream"))
		switch {
		case pictureStream.Match(entries):
			pictures = true
		case scrambled, broken, room <= 0, len(bytes.TrimSpace(content)) == 0, bytes.Contains(entries, []byte("/EmbeddedFile")):
		case flateStream.Match(entries):
			var size int64
			unpacked, err := zlib.NewReader(bytes.NewReader(content))
			if err == nil {
				size, err = io.Copy(io.Discard, io.LimitReader(unpacked, room))
			}
			room, broken = room-max(size, 1<<10), err != nil
		}
	}
}
