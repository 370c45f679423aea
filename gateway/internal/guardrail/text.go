package guardrail

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxNesting bounds how deep JSON within JSON's strings is read.
const maxNesting = 4

var escape = regexp.MustCompile(`\\u([dD][89abAB][[:xdigit:]]{2})\\u([[:xdigit:]]{4})|\\u[[:xdigit:]]{4}|\\["\\/bfnrt]`)

// readings returns a text as it is written, and as a reader would take it.
func readings(text string) []string {
	read := text
	for range maxNesting {
		read = unescape(read)
	}
	return slices.Compact([]string{text, plain(text), plain(read)})
}

// unescape undoes JSON's escapes, wherever they stand: JSON comes in code fences
// and in prose too.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return escape.ReplaceAllStringFunc(text, func(e string) string {
		if e[1] != 'u' {
			return string("\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, e[1])])
		}
		var units []uint16
		for hex := range strings.SplitSeq(e[2:], `\u`) {
			unit, _ := strconv.ParseUint(hex, 16, 16)
			units = append(units, uint16(unit))
		}
		return string(utf16.Decode(units))
	})
}

// plain drops invisible characters, and gives wide letters, dashes and spaces their usual form.
func plain(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return text
	}
	return norm.NFKC.String(strings.Map(func(r rune) rune {
		switch {
		case r < utf8.RuneSelf:
			return r
		case unicode.In(r, unicode.Cf, unicode.Variation_Selector):
			return -1
		case unicode.Is(unicode.Dash, r):
			return '-'
		}
		return r
	}, text))
}

// compileWords matches any of the words or phrases, but not inside a longer word.
func compileWords(words []string) *regexp.Regexp {
	var choices []string
	for _, word := range words {
		parts := strings.Fields(plain(word))
		if len(parts) == 0 {
			parts = []string{word}
		}
		first, _ := utf8.DecodeRuneInString(parts[0])
		last, _ := utf8.DecodeLastRuneInString(parts[len(parts)-1])
		for i, part := range parts {
			parts[i] = regexp.QuoteMeta(part)
		}
		choices = append(choices, edge(first, "^")+strings.Join(parts, `\s+`)+edge(last, "$"))
	}
	return regexp.MustCompile("(?i)" + strings.Join(choices, "|"))
}

// edge matches the border of a word at its outermost character. Scripts that are
// written without spaces have none.
func edge(outermost rune, anchor string) string {
	if !unicode.In(outermost, unicode.L, unicode.N) || unicode.In(outermost, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai) {
		return ""
	}
	return `(?:` + anchor + `|[^\pL\pN]|[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}])`
}
