package passage

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/patchbay-gateway/patchbay/plugins/documents/internal/extract"
)

// An Index is one document's passages by their words. Host.Rank would index them
// anew for every query, and takes a sixth of what one search may cover. An index
// does not change, and a query's statistics come only from those that it is put to.
type Index struct {
	Passages []Passage
	postings map[string][]posting
	lengths  []int32
	// Size is about the bytes of memory that it takes.
	Size int
}

type posting struct{ passage, count int32 }

// NewIndex splits and indexes a document.
func NewIndex(parts []extract.Part) *Index {
	x := &Index{Passages: Split(parts), postings: map[string][]posting{}}
	x.lengths = make([]int32, len(x.Passages))
	stems := stemmer{}
	for n, p := range x.Passages {
		stems.terms(p.Gist(), func(term string) {
			x.lengths[n]++
			if list := x.postings[term]; len(list) > 0 && list[len(list)-1].passage == int32(n) {
				list[len(list)-1].count++
			} else {
				x.postings[term] = append(list, posting{int32(n), 1})
			}
		})
		x.Size += len(p.Text) + 12*int(x.lengths[n])
	}
	x.Size += 80 * len(x.postings)
	return x
}

// Gist is the text that is indexed and embedded.
func (p Passage) Gist() string {
	if p.Section == "" || strings.HasPrefix(p.Text, "#") {
		return p.Text
	}
	return p.Section + "\n" + p.Text
}

// unspaced reports whether a letter is of a script that puts no space between words.
func unspaced(r rune) bool {
	return r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer)
}

const stopWords = " a an and are as at be by can do does for from how i in is it me my of on or our that the their there this to was we were what when where which who why will with you your "

// A stemmer remembers the term of each word, which is "" for one that says nothing.
type stemmer map[string]string

func (s stemmer) term(word string) string {
	term, known := s[word]
	if known {
		return term
	}
	var letters strings.Builder
	for _, r := range word {
		letters.WriteString(plain(r))
	}
	if !strings.Contains(stopWords, " "+letters.String()+" ") && len(word) < 100 {
		env := snowballstem.NewEnv(letters.String())
		english.Stem(env)
		term = env.Current()
	}
	s[word] = term
	return term
}

// terms yields a text's words, and in scripts without spaces its letters and their pairs.
func (s stemmer) terms(text string, yield func(string)) {
	word := func(word string) {
		if term := s.term(word); term != "" {
			yield(term)
		}
	}
	// broken is the start of a word that a hyphen split over two lines.
	start, broken, previous := -1, "", ""
	for at, r := range text + " " {
		alone := unspaced(r)
		if !alone && (unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)) {
			if previous = ""; start < 0 {
				start = at
			}
			continue
		}
		if start >= 0 {
			if word(text[start:at]); broken != "" {
				word(broken + text[start:at])
			}
			if broken = ""; strings.HasPrefix(text[at:], "-\n") {
				broken = text[start:at]
			}
			start = -1
		}
		if !alone {
			previous = ""
			continue
		}
		if yield(string(r)); previous != "" {
			yield(previous + string(r))
		}
		previous = string(r)
	}
}

// A Source is an index with the vectors of its first passages, if there are any.
type Source struct {
	*Index
	Vectors [][]float32
}

// A Hit is a passage of one of the sources. Its score is at most 1.
type Hit struct {
	Source, Passage int
	Score           float64
}

// related is the least cosine at which a passage with none of the words is a hit.
const related = 0.25

// Rank returns the passages that fit a query, the best first. A score is the mean of
// the shares that a passage has of the best BM25 score and of the best cosine.
func Rank(query string, vector []float32, sources []Source) (hits []Hit) {
	words := bm25(query, sources)
	cosines := make([][]float64, len(sources))
	bestWords, bestCosine := math.SmallestNonzeroFloat64, related
	for s, source := range sources {
		for _, score := range words[s] {
			bestWords = max(bestWords, score)
		}
		for _, other := range source.Vectors {
			cosine := max(Cosine(vector, other), 0)
			cosines[s], bestCosine = append(cosines[s], cosine), max(bestCosine, cosine)
		}
	}
	for s := range sources {
		for p, score := range words[s] {
			score /= bestWords
			if p < len(cosines[s]) && (score > 0 || cosines[s][p] >= related) {
				score = (score + cosines[s][p]/bestCosine) / 2
			}
			if score > 0 {
				hits = append(hits, Hit{s, p, score})
			}
		}
	}
	slices.SortFunc(hits, func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), a.Source-b.Source, a.Passage-b.Passage)
	})
	return hits
}

// Cosine compares two unit vectors. It is 0 if their lengths differ.
func Cosine(a, b []float32) float64 {
	if len(a) != len(b) {
		return 0
	}
	var sum float32
	for n := range a {
		sum += a[n] * b[n]
	}
	return float64(sum)
}

func bm25(query string, sources []Source) [][]float64 {
	const k1, b = 1.2, 0.75
	scores := make([][]float64, len(sources))
	var passages, length float64
	for s, source := range sources {
		scores[s] = make([]float64, len(source.Passages))
		for _, n := range source.lengths {
			passages, length = passages+1, length+float64(n)
		}
	}
	var terms []string
	stemmer{}.terms(query, func(term string) { terms = append(terms, term) })
	slices.Sort(terms)
	for _, term := range slices.Compact(terms) {
		having := 0.0
		for _, source := range sources {
			having += float64(len(source.postings[term]))
		}
		rarity := math.Log(1 + (passages-having+0.5)/(having+0.5))
		for s, source := range sources {
			for _, p := range source.postings[term] {
				count, relative := float64(p.count), float64(source.lengths[p.passage])*passages/length
				scores[s][p.passage] += rarity * count * (k1 + 1) / (count + k1*(1-b+b*relative))
			}
		}
	}
	return scores
}
