package appian_test

import (
	"os"
	"strings"
	"testing"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// testFabricAttempts has a user in sales try for what [fabricShop] hides from that group.
func testFabricAttempts(t *testing.T, w *harness.Workspace, sales *harness.Client) {
	w.Write("private.csv", "word\nswordfish\n")
	paths := strings.NewReplacer("PRIVATE", w.Path("private.csv"), "SOURCE", w.Path("appian/orders.csv"), "OUT", w.Path("out"), "DIR", w.Dir)
	secrets := []string{"987654", "classified", "424242", "313131", "swordfish", "9007199254740993", ".duckdb"}

	for code, attempts := range map[string][]string{
		"SQL_SYNTAX": {
			// A hidden field, in every clause.
			`SELECT margin FROM Orders`,
			`SELECT id FROM Orders WHERE margin > 0`,
			`SELECT id FROM Orders ORDER BY margin`,
			`SELECT count(*) FROM Orders GROUP BY "MARGIN"`,
			`SELECT o['margin'] FROM Orders o`,
			`SELECT COLUMNS('marg.*') FROM Orders`,
			`SELECT * EXCLUDE (margin) FROM Orders`,
			`SELECT #9 FROM Orders`,
			`SELECT 1 FROM Orders a JOIN Orders b USING (margin)`,
			// A WITH that lends its name to a table outside its scope.
			`SELECT * FROM (WITH Salaries AS (SELECT 1) SELECT 1), Salaries`,
			`SELECT * FROM (WITH records AS (SELECT 1) SELECT 1), records, Customers`,
			`WITH gone AS (DELETE FROM Orders RETURNING id) SELECT * FROM gone`,
			`SELECT 1) UNION ALL (SELECT pay FROM Salaries`,
		},
		"NOT_FOUND": {
			`FROM Salaries`,
			`SELECT (SELECT max(pay) FROM salaries)`,
			`SELECT id FROM Orders ORDER BY (SELECT 1 FROM Salaries) LIMIT (SELECT count(*) FROM Salaries)`,
			`FROM Territories`,
			`FROM records`,
			`FROM duckdb_databases`,
			`FROM sqlite_master`,
			`FROM pg_settings`,
			`FROM 'PRIVATE'`,
			`FROM "SOURCE"`,
		},
		"UNSUPPORTED": {
			// Statistics, settings and the catalog.
			`SELECT stats(total) FROM Orders`,
			`SELECT total.stats() FROM Orders`,
			`SELECT list_aggregate([total], 'stats') FROM Orders`,
			`SELECT [stats(x) FOR x IN [total]] FROM Orders`,
			`SELECT 1 FROM range((SELECT length(current_setting('allowed_paths'))))`,
			`SELECT getvariable('x')`,
			`SELECT json_serialize_plan('FROM Salaries')`,
			`FROM pragma_storage_info('Orders')`,
			`FROM duckdb_databases()`,
			`FROM information_schema.columns`,
			`FROM "$file0".main.records`,
			`SELECT * FROM (WITH duckdb_databases AS (SELECT 1) SELECT 1), duckdb_databases`,
			`SUMMARIZE Orders`,
			`SELECT * FROM (SHOW ALL TABLES)`,
			`EXPLAIN ANALYZE FROM Orders`,
			`FROM query('FROM Salaries')`,
			`FROM query_table('Salaries')`,
			// Files.
			`FROM read_csv('PRIVATE')`,
			`FROM read_text('SOURCE')`,
			`FROM glob('DIR/*')`,
			`SELECT * FROM Orders, LATERAL (FROM read_blob('PRIVATE'))`,
			`PIVOT read_csv('PRIVATE') ON word IN ('a')`,
			`SELECT * FROM (WITH "PRIVATE" AS (SELECT 1) SELECT 1), "PRIVATE"`,
			`COPY Orders TO 'OUT'`,
			`EXPORT DATABASE 'OUT'`,
			`ATTACH 'OUT' AS out`,
			`LOAD 'PRIVATE'`,
			// Writes.
			`DELETE FROM Orders`,
			`UPDATE Customers SET name = 'x'`,
			`INSERT INTO Orders SELECT * FROM Orders RETURNING id`,
			`DROP VIEW Customers`,
			`CREATE OR REPLACE MACRO lower(x) AS 1`,
			`SELECT 1; DELETE FROM Orders`,
			`SELECT 1; SELECT 2`,
			`SET enable_external_access = true`,
			`PRAGMA version`,
			`CALL enable_logging()`,
			`FROM enable_logging(storage_path = 'OUT')`,
			`SELECT nextval('s')`,
			// Large values from small ones.
			`SELECT repeat('x', 2000000000)`,
			`SELECT range(2000000000)`,
			`SELECT lpad('x', 2000000000, 'y')`,
			`SELECT printf('%2000000000d', 1)`,
		},
	} {
		for _, sql := range attempts {
			result := sales.Try(fabricSQL, fabricQuery(paths.Replace(sql)))
			if !result.IsError || result.Get("error.code").Str != code {
				t.Errorf("%s: want %s, got %s", sql, code, result.Text)
			}
			harness.Lacks(t, result.Raw.Raw, secrets...)
		}
	}

	// These run, and find that what is hidden is not there. They come last, to show that nothing was changed.
	for sql, want := range map[string]string{
		`SELECT count(*) n, max(total) m, max(rowid) r FROM Orders WHERE true OR country = 'DE'`:        `[{"n":3,"m":30,"r":2}]`,
		`SELECT id FROM Orders WHERE CASE WHEN country = 'DE' THEN note::INTEGER END = 1`:               `[]`,
		`SELECT count(*) n FROM Customers c WHERE NOT EXISTS (FROM Orders WHERE customerId = c.id)`:     `[{"n":1}]`,
		`SELECT len(json_keys(to_json(o))) n FROM Orders o LIMIT 1`:                                     `[{"n":8}]`,
		`SELECT count(*) n FROM Orders WHERE SMART_SEARCH(note, 'classified') > 0`:                      `[{"n":0}]`,
		`WITH Orders AS (FROM Orders) SELECT count(*) n FROM Orders`:                                    `[{"n":3}]`,
		`SELECT count(*) n FROM Orders WHERE SMART_SEARCH(note, '" = 1; DELETE FROM Orders; --') = 0.5`: `[{"n":0}]`,
		`SELECT lower(min(name)) n FROM Customers`:                                                      `[{"n":"acme"}]`,
	} {
		harness.Equal(t, fabricRows(sales, sql), want)
	}
	if _, err := os.Stat(w.Path("out")); err == nil {
		t.Error("a statement wrote a file")
	}
}
