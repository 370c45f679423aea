//go:build corpus

package corpus

import (
	"database/sql"
	"encoding/csv"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"
	_ "modernc.org/sqlite"

	"github.com/patchbay-gateway/patchbay/test/harness"
)

// northwindQueries mean the same in both dialects, and each orders its rows fully.
func northwindQueries() []string {
	const lines = ` FROM OrderDetails d JOIN Orders o ON o.OrderID = d.OrderID `
	const revenue = `sum(d.UnitPrice * d.Quantity * (1 - d.Discount))`
	return []string{
		`SELECT * FROM Customers ORDER BY CustomerID`,
		`SELECT * FROM Orders ORDER BY OrderID`,
		`SELECT * FROM Employees ORDER BY EmployeeID`,
		`SELECT t.*, RegionDescription FROM Territories t JOIN Regions USING (RegionID) ORDER BY TerritoryID`,
		`SELECT ShipCountry, count(*), count(ShipRegion), avg(Freight), min(Freight), max(OrderDate) FROM Orders GROUP BY 1 ORDER BY 1`,
		`SELECT c.CompanyName, ` + revenue + lines + `JOIN Customers c ON c.CustomerID = o.CustomerID GROUP BY 1 ORDER BY 2 DESC LIMIT 10`,
		`SELECT CategoryName, count(DISTINCT o.CustomerID), ` + revenue + lines + `JOIN Products p ON p.ProductID = d.ProductID
			JOIN Categories c ON c.CategoryID = p.CategoryID WHERE OrderDate >= '1997-01-01' AND OrderDate < '1998-01-01' GROUP BY 1 ORDER BY 1`,
		`SELECT substr(CAST(OrderDate AS TEXT), 1, 7), count(DISTINCT o.OrderID), ` + revenue + lines + `GROUP BY 1 ORDER BY 1`,
		`SELECT c.CustomerID FROM Customers c LEFT JOIN Orders o ON o.CustomerID = c.CustomerID WHERE o.OrderID IS NULL ORDER BY 1`,
		`SELECT e.FirstName || ' ' || e.LastName, b.LastName FROM Employees e LEFT JOIN Employees b ON b.EmployeeID = e.ReportsTo ORDER BY e.EmployeeID`,
		`WITH RECURSIVE chain(id, depth) AS (SELECT EmployeeID, 0 FROM Employees WHERE ReportsTo IS NULL
			UNION ALL SELECT EmployeeID, depth + 1 FROM Employees JOIN chain ON ReportsTo = id) SELECT * FROM chain ORDER BY id`,
		`SELECT ProductName, UnitPrice FROM Products p WHERE UnitPrice > (SELECT avg(UnitPrice) FROM Products WHERE CategoryID = p.CategoryID) ORDER BY 1`,
		`SELECT * FROM (SELECT CategoryID, ProductName, rank() OVER (PARTITION BY CategoryID ORDER BY UnitPrice DESC) AS place FROM Products) WHERE place <= 3 ORDER BY 1, 3, 2`,
		`SELECT OrderID, sum(Freight) OVER (ORDER BY OrderID), lag(OrderID) OVER (ORDER BY OrderID) FROM Orders WHERE CustomerID = 'SAVEA' ORDER BY 1`,
		`SELECT CompanyName, sum(CASE WHEN ShippedDate > RequiredDate THEN 1 ELSE 0 END), count(*) FILTER (WHERE ShippedDate IS NULL)
			FROM Orders JOIN Shippers ON ShipVia = ShipperID GROUP BY 1 ORDER BY 1`,
		`SELECT Country FROM Customers EXCEPT SELECT Country FROM Suppliers UNION SELECT City FROM Employees ORDER BY 1 NULLS LAST`,
		`SELECT CompanyName, PostalCode, coalesce(Region, '-'), length(City) FROM Suppliers s
			WHERE EXISTS (SELECT 1 FROM Products WHERE SupplierID = s.SupplierID AND UnitsInStock < ReorderLevel) ORDER BY 1`,
		`SELECT a.ProductID, b.ProductID, count(*) FROM OrderDetails a JOIN OrderDetails b ON a.OrderID = b.OrderID AND a.ProductID < b.ProductID
			GROUP BY 1, 2 HAVING count(*) >= 5 ORDER BY 3 DESC, 1, 2`,
		`SELECT ContactName, PostalCode FROM Customers WHERE PostalCode LIKE '0%' OR Country IN ('Norway', 'Poland') OR City BETWEEN 'Mü' AND 'N' ORDER BY 1 LIMIT 12 OFFSET 2`,
		`WITH sales AS (SELECT EmployeeID, ` + revenue + ` AS total` + lines + `GROUP BY 1)
			SELECT EmployeeID, total / (SELECT sum(total) FROM sales), count(TerritoryID) FROM sales JOIN EmployeeTerritories USING (EmployeeID) GROUP BY 1, total ORDER BY 1`,
	}
}

// TestNorthwindCorpus holds the data fabric against SQLite, which gets the files from
// encoding/csv and the types of its columns from here.
func TestNorthwindCorpus(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "northwind.db")+"?_pragma=synchronous(off)")
	harness.Must(t, err)
	defer db.Close()
	files := harness.Files{"appian/appian.yaml": "record_types:\n", "patchbay.yaml": "limits: {result_bytes: 1000000}\n"}
	for name, key := range map[string]string{
		"Categories": "CategoryID", "Customers": "CustomerID", "Employees": "EmployeeID", "EmployeeTerritories": "EmployeeID, TerritoryID",
		"OrderDetails": "OrderID, ProductID", "Orders": "OrderID", "Products": "ProductID", "Regions": "RegionID",
		"Shippers": "ShipperID", "Suppliers": "SupplierID", "Territories": "TerritoryID",
	} {
		text := harness.ReadFile(t, filepath.Join(*data, "records", "northwind", name+".csv"))
		files["appian/"+name+".csv"] = text
		files["appian/appian.yaml"] += fmt.Sprintf("  %s: {source: {file: %[1]s.csv}, primary_key: [%s]}\n", name, key)
		loadSQLite(t, db, name, text)
	}
	client := harness.NewWorkspace(t, files).Serve().Connect()

	for i, query := range northwindQueries() {
		arguments, _ := json.Marshal(map[string]any{"query": query, "maxRows": 1000})
		got, want := client.Call("appian_data_fabric_sql_query", string(arguments)).Get("results").Array(), querySQLite(t, db, query)
		t.Logf("query %d: %d rows", i+1, len(want))
		if len(got) != len(want) || len(want) == 0 {
			t.Errorf("%s\ngave %d rows, and SQLite %d", query, len(got), len(want))
			continue
		}
		for row := range want {
			if !slices.EqualFunc(got[row].Get("@values").Array(), want[row], sameCell) {
				t.Errorf("%s\nrow %d is %s, and in SQLite %v", query, row, got[row].Raw, want[row])
				break
			}
		}
	}
}

func loadSQLite(t *testing.T, db *sql.DB, name, text string) {
	numbers := strings.Fields(`CategoryID EmployeeID OrderID ProductID RegionID ShipperID SupplierID ReportsTo ShipVia Extension
		Freight UnitPrice Quantity Discount UnitsInStock UnitsOnOrder ReorderLevel Discontinued`)
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	harness.Must(t, err)
	var columns []string
	for _, column := range records[0] {
		kind := " TEXT"
		if slices.Contains(numbers, column) {
			kind = " NUMERIC"
		}
		columns = append(columns, column+kind)
	}
	_, err = db.Exec(fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(columns, ", ")))
	harness.Must(t, err)
	for _, record := range records[1:] {
		values := make([]any, len(record))
		for i, cell := range record {
			// One id has a space after it, which a sync takes off.
			values[i] = sql.NullString{String: strings.TrimSpace(cell), Valid: cell != ""}
		}
		_, err = db.Exec(fmt.Sprintf("INSERT INTO %s VALUES (?%s)", name, strings.Repeat(", ?", len(record)-1)), values...)
		harness.Must(t, err)
	}
}

func querySQLite(t *testing.T, db *sql.DB, query string) (all [][]any) {
	rows, err := db.Query(query)
	harness.Must(t, err)
	defer rows.Close()
	columns, _ := rows.Columns()
	for rows.Next() {
		values, pointers := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			pointers[i] = &values[i]
		}
		harness.Must(t, rows.Scan(pointers...))
		all = append(all, values)
	}
	harness.Must(t, rows.Err())
	return all
}

// sameCell allows for the order in which floats are added, and for SQLite having times as text.
func sameCell(got gjson.Result, want any) bool {
	switch want := want.(type) {
	case int64:
		return got.Type == gjson.Number && got.Num == float64(want)
	case float64:
		return got.Type == gjson.Number && math.Abs(got.Num-want) <= 1e-12*math.Abs(want)
	case string:
		return got.Type == gjson.String && got.Str == strings.Replace(want, " 00:00:00.000", "T00:00:00Z", 1)
	}
	return want == nil && got.Type == gjson.Null
}
