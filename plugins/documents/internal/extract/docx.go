package extract

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-gateway/patchbay/sdk"
)

const (
	// maxUnpacked bounds the XML that is read from one file, and maxDepth its nesting.
	maxUnpacked = 100 << 20
	maxDepth    = 500
)

// A docx is a Word file being read, as it would be with all tracked changes accepted.
type docx struct {
	outline
	unpacked uint64
	// headings gives the level of each style that is one.
	headings map[string]int
	// tables counts those that are open. One inside another stays in its cell.
	tables int
}

func readDOCX(ctx context.Context, data []byte) (Part, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Part{}, damaged(err)
	}
	d := &docx{headings: map[string]int{}}
	each := func(pattern string, visit func(xml.Token, []string)) (found bool) {
		name := regexp.MustCompile(`^word/(` + pattern + `)\d*\.xml$`)
		for _, file := range archive.File {
			if err == nil && name.MatchString(file.Name) {
				found, err = true, d.walk(ctx, file, visit)
			}
		}
		return found
	}
	each("styles", d.styles())
	if !each("document", d.visit) && err == nil {
		return Part{}, refuse("is a zip file, but not a Word document")
	}
	for _, extra := range [][2]string{{"footnotes|endnotes", "Notes"}, {"comments", "Comments"}, {"header|footer", "Headers and footers"}} {
		body := d.outline
		d.outline = outline{}
		each(extra[0], d.visit)
		if len(d.text) > 0 {
			body.text = slices.Concat(body.text, []byte("# "+extra[1]+"\n"), d.text)
		}
		d.outline = body
	}
	if err != nil {
		return Part{}, damaged(err)
	}
	if len(d.text) > maxText {
		return Part{}, tooMuchText()
	}
	return d.part(), nil
}

// walk visits each token of a part, with the names of the elements that it is in.
func (d *docx) walk(ctx context.Context, file *zip.File, visit func(token xml.Token, open []string)) error {
	// Package zip fails a file that is larger than it says.
	if d.unpacked += min(file.UncompressedSize64, maxUnpacked+1); d.unpacked > maxUnpacked {
		return sdk.Errorf(sdk.CodeTooLarge, "unpacks to over the limit of %d MB", maxUnpacked>>20).WithHint("Split it.")
	}
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	var open []string
	// hidden is the depth of the open element whose content is left out, or 0.
	hidden := 0
	for decoder := xml.NewDecoder(content); ctx.Err() == nil; {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && len(open) == 0 {
			return nil
		} else if err != nil {
			return err
		}
		if end, ok := token.(xml.EndElement); ok {
			if len(open) == 0 || open[len(open)-1] != end.Name.Local {
				return errors.New("its XML is not well formed")
			}
			open = open[:len(open)-1]
		}
		if hidden == 0 {
			visit(token, open)
		} else if len(open) < hidden {
			hidden = 0
		}
		if start, ok := token.(xml.StartElement); ok {
			if open = append(open, start.Name.Local); len(open) > maxDepth {
				return sdk.Errorf(sdk.CodeTooLarge, "is nested over the limit of %d levels", maxDepth)
			}
			// Fallback repeats a text box for older programs.
			if hidden == 0 && slices.Contains([]string{"del", "moveFrom", "pPrChange", "rPrChange", "Fallback"}, start.Name.Local) {
				hidden = len(open)
			}
		}
	}
	return ctx.Err()
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// styles notes the headings. Their ids are translated, but their names are not.
func (d *docx) styles() func(xml.Token, []string) {
	var id string
	return func(token xml.Token, _ []string) {
		switch element, _ := token.(xml.StartElement); element.Name.Local {
		case "style":
			id = attribute(element, "styleId")
		case "name":
			if number, ok := strings.CutPrefix(strings.ToLower(attribute(element, "val")), "heading "); ok {
				d.headings[id], _ = strconv.Atoi(number)
			}
		}
	}
}

func (d *docx) visit(token xml.Token, open []string) {
	in := func(name string) bool { return len(open) > 0 && open[len(open)-1] == name }
	switch token := token.(type) {
	case xml.CharData:
		if in("t") {
			d.write(string(token))
		}
	case xml.StartElement:
		if token.Name.Local != "tab" || in("r") {
			d.start(token)
		}
	case xml.EndElement:
		switch token.Name.Local {
		case "p":
			d.endLine()
			d.prefix = ""
		case "tr":
			if d.tables == 1 {
				d.endRow()
			}
		case "tbl":
			d.tables--
		}
	}
}

func (d *docx) start(element xml.StartElement) {
	switch element.Name.Local {
	case "pStyle":
		if level := d.headings[attribute(element, "val")]; level > 0 && d.cells == 0 {
			d.heading(level)
		}
	case "numId":
		if d.prefix == "" && attribute(element, "val") != "0" {
			d.prefix = "- "
		}
	case "tab", "ptab":
		d.write("\t")
	case "br", "cr", "txbxContent":
		d.endLine()
	case "noBreakHyphen":
		d.write("-")
	case "tbl":
		d.tables++
	case "tc":
		if d.tables == 1 {
			d.startCell()
		}
	case "blip", "imagedata":
		d.pictures = true
	}
}
