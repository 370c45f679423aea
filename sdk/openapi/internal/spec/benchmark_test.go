package spec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/openapi/internal/tree"
)

// generated returns a YAML spec with two operations and a schema for each of n
// resources, in about 5 KB each. Every operation has an alias to the first.
func generated(n int) string {
	var paths, schemas strings.Builder
	for i := range n {
		limit := "*limit"
		if i == 0 {
			limit = "&limit {name: limit, in: query, schema: {type: integer}}"
		}
		fmt.Fprintf(&paths, "  /things%d/{id}:\n", i)
		for _, method := range []string{"get", "put"} {
			fmt.Fprintf(&paths, `    %[1]s:
      operationId: %[1]sThing%[2]d
      description: |
        Works on thing %[2]d. It has "quotes", and
        more: than one line.
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
      - %[3]s
      responses:
        200:
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Thing%[2]d'
`, method, i, limit)
			limit = "*limit"
		}
		fmt.Fprintf(&schemas, "    Thing%d:\n      type: object\n      properties:\n        next:\n          $ref: '#/components/schemas/Thing%d'\n", i, (i+1)%n)
		for field := range 35 {
			fmt.Fprintf(&schemas, "        field%d:\n          type: string\n          nullable: true\n          description: One of its many fields.\n", field)
		}
	}
	return v30 + "paths:\n" + paths.String() + "components:\n  schemas:\n" + schemas.String()
}

func asJSON(t testing.TB, yaml string) string {
	file, err := tree.Parse("app.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return string(file.Root().AppendJSON(nil))
}

// BenchmarkCompile compiles 16,000 operations from 40 MB of YAML, and from the
// same spec as JSON.
func BenchmarkCompile(b *testing.B) {
	const resources = 8000
	text := generated(resources)
	for format, text := range map[string]string{"yaml": text, "json": asJSON(b, text)} {
		b.Run(format, func(b *testing.B) {
			dir := files{"specs/app.yaml": text}.write(b)
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if m, err := compile(b, dir, sdk.Config{}); err != nil || len(m.Actions) != 2*resources {
					b.Fatal("the spec was not compiled in full: ", err)
				}
			}
		})
	}
}
