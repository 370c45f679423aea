package extract

import (
	"bytes"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
)

// readHTML goes token by token, since a tree takes twenty times the file's size.
func readHTML(data []byte) (Part, error) {
	var source io.Reader = bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff")))
	if !utf8.Valid(data) {
		var err error
		if source, err = charset.NewReader(source, ""); err != nil {
			return Part{}, damaged(err)
		}
	}
	var page htmlPage
	for tokens := html.NewTokenizer(source); ; {
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			if bytes.IndexByte(page.text, 0) >= 0 {
				return Part{}, refuse("is not HTML text")
			}
			return page.part(), nil
		case html.TextToken:
			page.words(string(tokens.Text()))
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			page.tag(tokens.Token(), kind != html.EndTagToken)
		}
	}
}

type htmlPage struct {
	outline
	// unseen is the open element whose content is not shown.
	unseen       atom.Atom
	preformatted bool
}

func (p *htmlPage) words(s string) {
	switch {
	case p.unseen != 0:
	case p.preformatted:
		p.text = append(p.text, s...)
	default:
		space := false
		p.write(strings.Map(func(r rune) rune {
			was := space
			if space = unicode.IsSpace(r) || r == '\ufeff'; !space {
				return r
			} else if was {
				return -1
			}
			return ' '
		}, s))
	}
}

func (p *htmlPage) tag(token html.Token, opens bool) {
	if p.unseen != 0 {
		if !opens && token.DataAtom == p.unseen {
			p.unseen = 0
		}
		return
	}
	switch token.DataAtom {
	case atom.Script, atom.Style, atom.Template, atom.Noscript, atom.Iframe:
		if token.Type == html.StartTagToken {
			p.unseen = token.DataAtom
		}
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		if p.endLine(); opens {
			p.heading(int(token.Data[1] - '0'))
		} else {
			p.prefix = ""
		}
	case atom.Li:
		if p.endLine(); opens {
			p.prefix = "- "
		} else {
			p.prefix = ""
		}
	case atom.Td, atom.Th:
		if opens {
			p.startCell()
		}
	case atom.Tr, atom.Table:
		p.endRow()
	case atom.Pre:
		p.endLine()
		p.preformatted = opens
	case atom.Sup:
		// Without a mark, ten squared would read as 102.
		if opens {
			p.write("^")
		}
	case atom.Img:
		p.pictures = true
		for _, attribute := range token.Attr {
			if attribute.Key == "alt" {
				p.words(" " + attribute.Val + " ")
			}
		}
	case atom.P, atom.Div, atom.Br, atom.Hr, atom.Title, atom.Ul, atom.Ol, atom.Dt, atom.Dd, atom.Blockquote, atom.Caption, atom.Section,
		atom.Article, atom.Aside, atom.Header, atom.Footer, atom.Nav, atom.Main, atom.Address, atom.Figcaption, atom.Summary, atom.Option,
		atom.Legend, atom.Center, atom.Form:
		p.endLine()
	}
}
