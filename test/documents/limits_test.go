package documents_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/documents/specimen"
	"github.com/patchbay-gateway/patchbay/test/harness"
	"github.com/patchbay-gateway/patchbay/test/provider"
)

const mb = 1 << 20

// TestLimits tries each limit with a file that is at it, and one that is just over.
func TestLimits(t *testing.T) {
	model, settings := withModel(t)
	model.Play(provider.InTurn(nothing()))
	w := workspace(t, settings, nil)
	admin := user{w.Serve().Connect()}

	type maker = func(n int) string
	sized := func(file string) maker { return func(n int) string { return specimen.Pad(file, n) } }
	pdfPages := func(n int) string { return specimen.PDF(slices.Repeat([]string{specimen.Lines("A page")}, n)...) }
	// Both of these are read from their ends, so their padding is inside.
	padded := func(pack func(padding string) string) maker {
		return func(n int) string {
			guess := strings.Repeat(" ", n-len(pack("")))
			return pack(strings.Repeat(" ", len(guess)+n-len(pack(guess))))
		}
	}
	pdfBytes := padded(func(padding string) string {
		return specimen.Objects(append(specimen.Pages(specimen.Lines("A page")), specimen.Stream("", padding))...)
	})
	zipBytes := func(file string) maker {
		return padded(func(padding string) string { return withStored(t, file, padding) })
	}
	pngSide := func(n int) string { return specimen.PNG(2, n) }
	tiffSide := func(pages int) maker { return func(n int) string { return specimen.TIFF(pages, n, 2) } }
	tiffPages := func(n int) string { return specimen.TIFF(n, 2, 2) }
	const query, visual, read, sheets = "query_document", "query_visual_document", "read_full_document", "query_spreadsheet"

	for n, c := range []struct {
		action, ending, says string
		limit                int
		file                 maker
	}{
		{query, "pdf", "25 MB", 25 * mb, pdfBytes},
		{query, "pdf", "limit of 100", 100, pdfPages},
		{query, "png", "10 MB", 10 * mb, sized(specimen.PNG(2, 2))},
		{query, "png", "limit of 10000", 10_000, pngSide},
		{query, "tif", "10 MB", 10 * mb, sized(tiffPages(1))},
		{query, "tif", "limit of 10000", 10_000, tiffSide(1)},
		{query, "tif", "10 MB", 10 * mb, sized(tiffPages(2))},
		{query, "tif", "limit of 100", 100, tiffPages},
		{query, "tif", "limit of 4000", 4000, tiffSide(2)},
		{query, "docx", "4.5 MB", 4.5 * mb, zipBytes(specimen.DOCX(specimen.Paragraph("Text")))},
		{query, "html", "4.5 MB", 4.5 * mb, sized("<p>Text")},
		{query, "md", "4.5 MB", 4.5 * mb, sized("Text")},
		{visual, "pdf", "24 MB", 24 * mb, pdfBytes},
		{visual, "pdf", "limit of 100", 100, func(n int) string { return strings.ReplaceAll(pdfPages(n), "612 792", "612 002") }},
		{visual, "png", "3.75 MB", 3.75 * mb, sized(specimen.PNG(2, 2))},
		{visual, "png", "limit of 8000", 8000, pngSide},
		{visual, "tif", "3.75 MB", 3.75 * mb, sized(tiffPages(1))},
		{visual, "tif", "limit of 4000", 4000, tiffSide(1)},
		{visual, "tif", "18 MB", 18 * mb, sized(tiffPages(2))},
		{visual, "tif", "limit of 20", 20, tiffPages},
		{visual, "tif", "limit of 4000", 4000, tiffSide(2)},
		{read, "pdf", "25 MB", 25 * mb, pdfBytes},
		{read, "pdf", "limit of 20", 20, pdfPages},
		{sheets, "xlsx", "10 MB", 10 * mb, zipBytes(specimen.XLSX("a\n1"))},
		{sheets, "csv", "10 MB", 10 * mb, func(n int) string {
			return ("a\n" + strings.Repeat(strings.Repeat("x", 1023)+"\n", 11<<10))[:n]
		}},
		{sheets, "csv", "40000 rows", 40_000, func(n int) string { return specimen.Grid(n, 1) }},
		{sheets, "csv", "limit of 200", 200, func(n int) string { return specimen.Grid(1, n) }},
		{sheets, "xlsx", "limit of 100", 100, func(n int) string { return specimen.XLSX(slices.Repeat([]string{"a\n1"}, n)...) }},
		{sheets, "csv", "2000000 cells", 40_000 / 2, func(n int) string {
			// Short rows have empty cells, which count but cost little.
			return specimen.Grid(0, 100) + strings.Repeat("1"+strings.Repeat(",", 99)+"\n", n)
		}},
	} {
		t.Run(fmt.Sprint(c.action, " ", c.ending, " ", c.limit), func(t *testing.T) {
			name := fmt.Sprintf("%d.%s", n, c.ending)
			arguments := []any{"document", name}
			if c.action == query || c.action == visual {
				arguments = append(arguments, "query", "What is it?")
			}
			w.Write("documents/"+name, c.file(c.limit))
			admin.in(t).do(c.action, arguments...)
			w.Write("documents/"+name, c.file(c.limit+1))
			harness.Contains(t, admin.fail("too_large", c.action, arguments...), name, c.says)
			w.Write("documents/"+name, "")
		})
	}

	t.Run("a long PDF is read in parts", func(t *testing.T) {
		var pages []string
		for n := range 130 {
			pages = append(pages, specimen.Lines(fmt.Sprint(n+1)))
		}
		w.Write("documents/long.pdf", specimen.PDF(pages...))
		for first := 1; first <= len(pages); first += 20 {
			part := admin.in(t).do(read, "document", "long.pdf", "pages", fmt.Sprint(first, "-", first+19)).Get("pages.#.text").Array()
			harness.Equal(t, len(part), min(20, len(pages)+1-first))
			for n, text := range part {
				harness.Equal(t, text.Str, fmt.Sprint(first+n))
			}
		}
	})
	t.Run("search takes 50 MB in all", func(t *testing.T) {
		w.Write("documents/big/a.pdf", pdfBytes(50*mb-4))
		w.Write("documents/big/b.txt", "page")
		search := []any{"query", "page", "folders", []string{"big"}}
		harness.Equal(t, admin.in(t).do("semantic_search", search...).Get("results.#").Int(), 2)
		w.Write("documents/big/b.txt", "pages")
		harness.Contains(t, admin.fail("too_large", "semantic_search", search...), "50 MB")
	})
	t.Run("files that unfold", func(t *testing.T) {
		w.Write("documents/bomb.docx", declaring(t, "word/document.xml", 1<<40))
		harness.Contains(t, admin.in(t).fail("too_large", read, "document", "bomb.docx"), "unpacks to over the limit")
		w.Write("documents/liar.docx", declaring(t, "word/document.xml", 3))
		harness.Contains(t, admin.fail("invalid_argument", read, "document", "liar.docx"), "damaged")
		w.Write("documents/bomb.xlsx", declaring(t, "_rels/.rels", 1<<40))
		harness.Contains(t, admin.fail("too_large", sheets, "document", "bomb.xlsx"), "unpacked")
		w.Write("documents/deep.docx", specimen.DOCX(strings.Repeat("<w:p>", 10_000)))
		harness.Contains(t, admin.fail("too_large", read, "document", "deep.docx"), "nested")
		// Its last page leads back to its first.
		loop := tiffPages(1)
		w.Write("documents/loop.tif", loop[:len(loop)-4]+loop[4:8])
		harness.Contains(t, admin.fail("invalid_argument", read, "document", "loop.tif"), "damaged")
	})
}

// withStored adds a part that is not compressed to a zip file.
func withStored(t testing.TB, file, content string) string {
	source, err := zip.NewReader(strings.NewReader(file), int64(len(file)))
	harness.Must(t, err)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, part := range source.File {
		harness.Must(t, archive.Copy(part))
	}
	part, _ := archive.CreateHeader(&zip.FileHeader{Name: "padding"})
	_, _ = io.WriteString(part, content)
	harness.Must(t, archive.Close())
	return packed.String()
}

// declaring is a zip file whose one part says that it has a size.
func declaring(t testing.TB, name string, size uint64) string {
	const content = "<a></a>"
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	part, _ := archive.CreateRaw(&zip.FileHeader{Name: name, CompressedSize64: uint64(len(content)), UncompressedSize64: size})
	_, _ = io.WriteString(part, content)
	harness.Must(t, archive.Close())
	return packed.String()
}
