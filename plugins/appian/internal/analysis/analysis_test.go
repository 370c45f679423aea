package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/plugins/appian/internal/eventlog"
	"github.com/patchbay-gateway/patchbay/sdk/table"
)

// The cases last 10, 30, 2 and 8 hours. In the third, Close happens during Open.
const tickets = `case,activity,start,end,user,region,amount,pages
1,Open,2026-01-05 00:00,2026-01-05 01:00,rep1,West,100,1
1,Review,2026-01-05 03:00,2026-01-05 04:00,rep2,West,100,3
1,Close,,2026-01-05 10:00,rep2-bot,West,100,
2,Open,2026-01-11 00:00,2026-01-11 01:00,rep1,West,500,
2,Review,2026-01-11 02:00,2026-01-11 04:00,rep2,West,500,10
2,Review,2026-01-11 04:00,2026-01-11 06:00,rep3,West,500,20
2,Close,,2026-01-12 06:00,rep2-bot,West,500,
3,Close,,2026-02-01 01:00,rep2-bot,East,900,
3,Open,2026-02-01 00:00,2026-02-01 02:00,rep3,East,900,
4,Review,2026-03-31 20:00,2026-03-31 21:00,rep2,,,
4,Open,2026-04-01 01:00,2026-04-01 02:00,rep1,,,
4,Review,2026-04-01 03:00,2026-04-01 04:00,rep2,,,
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func modelOf(t testing.TB, csv string, rules Rules) *Model {
	t.Helper()
	b := eventlog.NewBuilder(eventlog.Options{})
	if err := b.AddTable(must(table.Read("log.csv", []byte(csv), table.Options{}))); err != nil {
		t.Fatal(err)
	}
	m, _ := NewModel(must(b.Finish()), rules)
	return m
}

func ticketModel(t testing.TB) *Model {
	return modelOf(t, tickets, Rules{
		Costs:       map[string]float64{"Open": 1, "Review": 10},
		Conformance: map[string][]string{"Open": {"Review"}, "Close": {}},
		Automation:  Automation{Users: []string{"rep2-bot"}},
	})
}

func parse[T any](text string) (v T) {
	if err := json.Unmarshal([]byte(text), &v, json.RejectUnknownMembers(true)); err != nil {
		panic(err)
	}
	return v
}

// expect compares the part of a value's JSON at a gjson path.
func expect(t *testing.T, value any, path, want string) {
	t.Helper()
	if got := gjson.GetBytes(must(json.Marshal(value, json.Deterministic(true))), path).Raw; got != want {
		t.Errorf("%s\n got %s\nwant %s", path, got, want)
	}
}

func ids(s *Selection) (ids string) {
	for _, c := range s.Cases {
		ids += s.CaseID[c]
	}
	return ids
}

func TestFilters(t *testing.T) {
	all := ticketModel(t).All()
	for filter, want := range map[string]string{
		`"ATTRIBUTE","attribute":"region","operator":"EQUALS","values":["West","North"]`: "12",
		`"ATTRIBUTE","attribute":"region","operator":"NOT_EQUALS","values":["West"]`:     "34",
		`"ATTRIBUTE","attribute":"user","operator":"EQUALS","values":["rep3"]`:           "23",
		`"ATTRIBUTE","attribute":"user","operator":"NOT_EQUALS","values":["rep3"]`:       "14",
		`"ATTRIBUTE","attribute":"amount","operator":"EQUALS","values":[100,"900.0"]`:    "13",

		`"ACTIVITY","operator":"INCLUDES_ALL","activities":["Review","Close","Review"]`: "12",
		`"ACTIVITY","operator":"EXCLUDES_ALL","activities":["Review"]`:                  "3",
		`"ACTIVITY","operator":"EXCLUDES_ALL","activities":["Review","Close"]`:          "",
		`"ACTIVITY","operator":"STARTS_WITH","activities":["Review","Close"]`:           "4",
		`"ACTIVITY","operator":"NOT_STARTS_WITH","activities":["Review"]`:               "123",
		`"ACTIVITY","operator":"ENDS_WITH","activities":["Close"]`:                      "123",
		`"ACTIVITY","operator":"NOT_ENDS_WITH","activities":["Close"]`:                  "4",

		`"REWORK","activity":"Review","sequenceType":"DIRECT","unit":"DAYS","mode":"ENDED_IN"`: "24",
		`"NUMERIC","attribute":"amount","min":500,"minOccurrences":2`:                          "23",

		`"SEQUENCE","from":"Open","to":"Close"`:                              "3",
		`"SEQUENCE","from":"Open","to":"Close","sequenceType":"INDIRECT"`:    "123",
		`"SEQUENCE","from":"Open","to":"Close","operator":"EXCLUDES"`:        "124",
		`"SEQUENCE","from":"Review","to":"Review"`:                           "2",
		`"SEQUENCE","from":"Review","to":"Review","sequenceType":"INDIRECT"`: "24",

		`"DURATION","operator":"GT","value":10,"unit":"HOURS"`:                                                         "2",
		`"DURATION","operator":"GTE","value":600,"unit":"MINUTES"`:                                                     "12",
		`"DURATION","operator":"LT","value":28800,"unit":"SECONDS"`:                                                    "3",
		`"DURATION","operator":"LTE","value":1.25`:                                                                     "1234",
		`"DURATION","operator":"GT","value":0,"unit":"WEEKS"`:                                                          "1234",
		`"DURATION","operator":"GT","value":1,"unit":"HOURS","target":{"type":"ACTIVITY","activity":"Review"}`:         "2",
		`"DURATION","operator":"GT","value":1,"unit":"HOURS","target":{"type":"SEQUENCE","from":"Open","to":"Review"}`: "1",

		`"TIME_PERIOD","to":"2026-01-12T06:00:00Z"`:                                 "1",
		`"TIME_PERIOD","from":"2026-01-12T07:00:00+01:00"`:                          "234",
		`"TIME_PERIOD","from":"2026-01-12","to":"2026-04-01","mode":"STARTED_IN"`:   "34",
		`"TIME_PERIOD","from":"2026-01-12","to":"2026-04-01","mode":"CONTAINED"`:    "3",
		`"TIME_PERIOD","from":"2026-01-12","to":"2026-04-01","mode":"INTERSECTING"`: "234",

		`"NUMERIC","attribute":"amount","min":100,"max":500`: "12",
		`"NUMERIC","attribute":"amount","max":0`:             "",
		`"NUMERIC","attribute":"pages","min":15`:             "2",
		`"REWORK","activity":"Review"`:                       "24",
		`"REWORK","activity":"Review","minOccurrences":3`:    "",
		`"VARIANT","variants":[["Open","Close"],["Open"]]`:   "3",
		`"VARIANT","top":2`:                                  "13",
	} {
		if got := ids(must(all.Where("filters", parse[[]Filter](`[{"type":`+filter+`}]`)))); got != want {
			t.Errorf("%s keeps %q, want %q", filter, got, want)
		}
	}
}

func TestFilterFaults(t *testing.T) {
	all := ticketModel(t).All()
	for filter, want := range map[string]string{
		`"COLOUR"`: `filters.0.type: there is no type "COLOUR"`,
		`"ATTRIBUTE","attribute":"regoin","operator":"EQUALS","values":["a"]`: `filters.0.attribute: there is no attribute "regoin"`,
		`"ATTRIBUTE","attribute":"region","operator":"GT","values":["a"]`:     `filters.0.operator: "GT" is not one of EQUALS, NOT_EQUALS`,
		`"ATTRIBUTE","attribute":"region","operator":"EQUALS","values":[]`:    "filters.0.values: is required",
		`"ATTRIBUTE","attribute":"region","operator":"EQUALS","values":[{}]`:  "filters.0.values: a value must be text",
		`"REWORK","activity":"Open","top":1`:                                  "filters.0.top: does not go with the type REWORK",
		`"REWORK","activity":"open"`:                                          `there is no activity "open"`,
		`"DURATION","operator":"GT","value":-1`:                               "filters.0.value: must be at least 0",
		`"DURATION","operator":"GT","value":1,"unit":"YEARS"`:                 "filters.0.unit",
		`"TIME_PERIOD"`:                                       "needs from or to",
		`"TIME_PERIOD","from":"01/02/2026"`:                   "filters.0.from",
		`"TIME_PERIOD","from":"2026-01-01","to":"2026-01-01"`: "must be later",
		`"NUMERIC","attribute":"region","min":1`:              "is TEXT, not a number",
		`"VARIANT","top":1,"variants":[["Open"]]`:             "not both",
	} {
		if _, err := all.Where("filters", parse[[]Filter](`[{"type":`+filter+`}]`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", filter, err, want)
		}
	}
	slip := must(all.Where("filters", parse[[]Filter](`[{"type":"ATTRIBUTE","attribute":"region","operator":"EQUALS","values":["Wset"]}]`)))
	expect(t, slip.Notes, "0", `"filters.0.values: there is no region \"Wset\"; did you mean \"West\"?"`)
	saved := must(all.WhereSaved("view", parse[[]Filter](`[{"type":"ACTIVITY","operator":"EXCLUDES_ALL","activities":["Gone"]}]`)))
	if ids(saved) != "1234" || len(saved.Notes) != 1 {
		t.Errorf("a saved filter of an activity that is gone keeps %q, and notes %q", ids(saved), saved.Notes)
	}
	if _, err := all.WhereSaved("view", parse[[]Filter](`[{"type":"ATTRIBUTE","attribute":"gone","operator":"NOT_EQUALS","values":["x"]}]`)); err == nil {
		t.Error("a saved filter of an attribute that is gone lets cases through")
	}
}

func TestReferenceAgreesWithChecks(t *testing.T) {
	types := must(FilterReference())
	if len(types) != 8 {
		t.Fatalf("%d types", len(types))
	}
	for _, kind := range types {
		schema := must(parse[*jsonschema.Schema](string(kind.Schema)).Resolve(nil))
		for _, other := range types {
			for _, example := range other.Examples {
				// The example is tried as each type: the schema and the checks must give one verdict.
				fields, f := parse[map[string]any](string(example)), parse[Filter](string(example))
				fields["type"], f.Type = kind.Type, kind.Type
				if kind.Type == "TIME_PERIOD" && other.Type == "SEQUENCE" || kind.Type == "SEQUENCE" && other.Type == "TIME_PERIOD" {
					continue // No schema tells a date from an activity.
				}
				bySchema, byChecks := schema.Validate(fields), CheckFilters("filters", []Filter{f})
				if (bySchema == nil) != (byChecks == nil) || kind.Type == other.Type && byChecks != nil {
					t.Errorf("%s as %s: the schema says %v, and the checks %v", example, kind.Type, bySchema, byChecks)
				}
			}
		}
	}
}

func TestStatistics(t *testing.T) {
	all := ticketModel(t).All()
	s := all.Statistics(1)
	expect(t, s, "[caseCount,eventCount,variantCount]", "[4,12,4]")
	expect(t, s, "caseDuration", `{"count":4,"mean":45000,"median":32400,"min":7200,"max":108000,"sum":180000,"stdDev":43746.542721,"p90":86400}`)
	expect(t, s, "activities.#.[name,occurrences,caseCount,casePercent,occurrencesPerCase,reworkCases,startCount,endCount,duration.mean]",
		`[["Review",5,3,75,1.666667,2,1,1,5040],["Open",4,4,100,1,0,3,0,4500],["Close",3,3,75,1,0,0,3,0]]`)
	expect(t, s, "sequences.#.[from,to,occurrences,caseCount,isRepetition,wait.mean]",
		`[["Open","Review",3,3,false,4800],["Review","Close",2,2,false,54000],["Open","Close",1,1,false,0],["Review","Open",1,1,false,14400],["Review","Review",1,1,true,0]]`)
	expect(t, s, "sequences.2.wait.stdDev", "null")
	expect(t, s, "extrema.sequenceWait", `{"min":0,"max":54000,"minAt":"Open → Close","maxAt":"Review → Close"}`)
	expect(t, all.Statistics(4), "[activities.#,sequences.#,extrema.sequenceWait]", "[2,0,null]")
	expect(t, (&Selection{Model: all.Model}).Statistics(1), "[caseCount,caseDuration.mean,activities,extrema.activityOccurrences]", "[0,null,[],null]")

	endsOnly := modelOf(t, "case,activity,end\n1,A,2026-01-01\n1,B,2026-01-02\n", Rules{}).All()
	expect(t, endsOnly.Statistics(1), "[activities.0.duration,extrema.activityDuration,sequences.0.wait.mean]", "[null,null,86400]")
	if _, err := endsOnly.Read(parse[SavedKPI](`{"type":"DURATION","target":{"type":"ACTIVITY","activity":"A"}}`)); err == nil {
		t.Error("an activity was timed without starts")
	}
	variants, total := all.TopVariants(1)
	expect(t, []any{variants, total}, "[0.0.activities,0.0.caseCount,0.0.duration.mean,1]", `[["Open","Close"],1,7200,4]`)
}

func TestPercentile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		values, spread, q := make([]float64, 1+random.IntN(400)), 1+random.IntN(1<<random.IntN(12)), random.Float64()
		for i := range values {
			values[i] = float64(random.IntN(spread) - 3)
		}
		sorted, at := slices.Sorted(slices.Values(values)), q*float64(len(values)-1)
		low, high := sorted[int(at)], sorted[int(math.Ceil(at))]
		if got, want := percentile(values, q), low+(at-math.Floor(at))*(high-low); math.Abs(got-want) > 1e-9 {
			t.Fatalf("the quantile %v of %v is %v, want %v", q, sorted, got, want)
		}
	}
}

func TestAggregate(t *testing.T) {
	all := ticketModel(t).All()
	const review, openToClose = `"target":{"type":"ACTIVITY","activity":"Review"}`, `"target":{"type":"SEQUENCE","from":"Open","to":"Close","sequenceType":"INDIRECT"}`
	for _, c := range [][3]string{
		{`{"type":"CASE_COUNT"},{"type":"EVENT_COUNT"},{"type":"REWORK_RATE"},{"type":"AUTOMATION_RATE"},{"type":"CONFORMANCE_RATE"},{"type":"COST"}`, ``,
			`[[[],[4,12,0.5,0.25,0.75,54]]]`},
		{`{"type":"DURATION"},{"type":"DURATION","function":"MEDIAN"},{"type":"DURATION","function":"MIN"},{"type":"DURATION","function":"MAX"},{"type":"DURATION","function":"SUM"},{"type":"DURATION","function":"P90"}`, ``,
			`[[[],[45000,32400,7200,108000,180000,86400]]]`},
		{fmt.Sprintf(`{"type":"CASE_COUNT",%s},{"type":"OCCURRENCE_COUNT",%[1]s},{"type":"DURATION",%[1]s},{"type":"REWORK_RATE",%[1]s},{"type":"COST",%[1]s}`, review), ``,
			`[[[],[3,5,5040,0.666667,50]]]`},
		{fmt.Sprintf(`{"type":"OCCURRENCE_COUNT",%s},{"type":"DURATION","function":"SUM",%[1]s}`, openToClose), ``, `[[[],[3,136800]]]`},
		{`{"type":"OCCURRENCE_COUNT","target":{"type":"ATTRIBUTE","attribute":"user","value":"rep2"}},{"type":"DURATION","target":{"type":"ATTRIBUTE","attribute":"user","value":"rep3"}}`, ``,
			`[[[],[4,57600]]]`},
		{`{"type":"ATTRIBUTE","attribute":"amount"},{"type":"ATTRIBUTE","attribute":"pages","function":"SUM"},{"type":"EVENT_COUNT"}`, `,"groupBy":[{"type":"ATTRIBUTE","attribute":"region"}]`,
			`[[["East"],[900,null,2]],[["West"],[300,34,7]],[[null],[null,null,3]]]`},
		{`{"type":"ATTRIBUTE","attribute":"amount"}`, `,"groupBy":[{"type":"ATTRIBUTE","attribute":"region"}],"sort":{"direction":"ASC"}`,
			`[[["West"],[300]],[["East"],[900]],[[null],[null]]]`},
		{`{"type":"OCCURRENCE_COUNT"},{"type":"CASE_COUNT"},{"type":"DURATION"},{"type":"DURATION","target":{"type":"CASE"}},{"type":"REWORK_RATE"}`, `,"groupBy":[{"type":"ACTIVITY"}]`,
			`[[["Review"],[5,3,5040,57600,0.666667]],[["Open"],[4,4,4500,45000,0]],[["Close"],[3,3,0,50400,0]]]`},
		{`{"type":"OCCURRENCE_COUNT"},{"type":"DURATION"}`, `,"groupBy":[{"type":"SEQUENCE"}],"sort":{"metric":1},"limit":2`,
			`[[[{"from":"Review","to":"Close"}],[2,54000]],[[{"from":"Review","to":"Open"}],[1,14400]]]`},
		{`{"type":"EVENT_COUNT"}`, `,"groupBy":[{"type":"ATTRIBUTE","attribute":"user"},{"type":"ACTIVITY"}],"limit":2,"offset":1`,
			`[[["rep1","Open"],[3]],[["rep2-bot","Close"],[3]]]`},
		{`{"type":"CASE_COUNT"}`, `,"groupBy":[{"type":"VARIANT"}],"limit":1`, `[[[["Open","Close"]],[1]]]`},
		{`{"type":"DURATION"}`, `,"groupBy":[{"type":"TIME"}]`, `[[["2026-01-01T00:00:00Z"],[72000]],[["2026-02-01T00:00:00Z"],[7200]],[["2026-04-01T00:00:00Z"],[28800]]]`},
		{`{"type":"CASE_COUNT"}`, `,"groupBy":[{"type":"TIME","interval":"WEEK"}],"offset":1`, `[[["2026-01-12T00:00:00Z"],[1]],[["2026-01-26T00:00:00Z"],[1]],[["2026-03-30T00:00:00Z"],[1]]]`},
		{`{"type":"CASE_COUNT"}`, `,"groupBy":[{"type":"TIME","interval":"QUARTER"},{"type":"TIME","interval":"YEAR"}]`,
			`[[["2026-01-01T00:00:00Z","2026-01-01T00:00:00Z"],[3]],[["2026-04-01T00:00:00Z","2026-01-01T00:00:00Z"],[1]]]`},
	} {
		expect(t, must(all.Aggregate(parse[Aggregation](`{"metrics":[`+c[0]+`]`+c[1]+`}`))), "rows.#.[group,values]", c[2])
	}
	none := &Selection{Model: all.Model}
	expect(t, must(none.Aggregate(parse[Aggregation](`{"metrics":[{"type":"CASE_COUNT"},{"type":"DURATION"}]}`))), "rows.0.values", "[0,null]")
	if _, err := modelOf(t, tickets, Rules{}).All().Aggregate(parse[Aggregation](`{"metrics":[{"type":"COST"}]}`)); err == nil {
		t.Error("a process without costs has a cost")
	}
}

func TestKPIs(t *testing.T) {
	all := ticketModel(t).All()
	for kpi, want := range map[string]string{
		`"DURATION"`: `[45000,"SECONDS"]`, `"DURATION","function":"MEDIAN"`: `[32400,"SECONDS"]`,
		`"COUNT"`: `[4,"NUMBER"]`, `"COUNT","target":{"type":"ACTIVITY","activity":"Review"}`: `[3,"NUMBER"]`,
		`"COUNT","target":{"type":"ACTIVITY","activity":"Review"},"countBy":"OCCURRENCES"`: `[5,"NUMBER"]`,
		`"SLA","threshold":{"value":8,"unit":"HOURS"}`:                                     `[2,"NUMBER"]`,
		`"AGGREGATION","attribute":"amount","function":"MAX"`:                              `[900,"NUMBER"]`,
		`"AUTOMATION_RATE"`: `[0.25,"SHARE"]`, `"CONFORMANCE_RATE"`: `[0.75,"SHARE"]`, `"COST"`: `[54,"NUMBER"]`,
	} {
		expect(t, must(all.Read(parse[SavedKPI](`{"type":`+kpi+`}`))), "[value,unit]", want)
	}
	x := must(all.Explore(SavedKPI{}, []string{"region"}, 1))
	expect(t, x, "values.#.[value,caseCount,casePercent,kpiValue,difference,direction,impactScore]",
		`[["West",2,50,72000,27000,"HIGHER",0.625],["East",1,25,7200,-37800,"LOWER",-0.4375]]`)
}

func TestCases(t *testing.T) {
	all := ticketModel(t).All()
	for sort, want := range map[string]string{"": `["2","1","4","3"]`, "FASTEST": `["3","4","1","2"]`, "LATEST": `["4","3","2","1"]`, "EARLIEST": `["1","2","3","4"]`} {
		expect(t, must(all.FindCases(CaseQuery{Sort: sort})), "cases.#.caseId", want)
	}
	expect(t, must(all.FindCases(CaseQuery{Search: "2", Attributes: []string{"user", "amount"}})), "cases",
		`[{"caseId":"2","name":"2","start":"2026-01-11T00:00:00Z","end":"2026-01-12T06:00:00Z","durationSeconds":108000,"eventCount":4,"uniqueActivities":3,"attributes":{"amount":500,"user":["rep1","rep2","rep2-bot","rep3"]}}]`)
	traces := must(all.FindEvents(EventQuery{CaseIDs: []string{"1", "9"}, MaxEventsPerCase: 2}))
	expect(t, traces, "[notFound,cases.0.truncated,cases.0.events.0.waitSeconds]", `[["9"],true]`)
	expect(t, traces, "cases.0.events.1",
		`{"index":1,"activity":"Review","start":"2026-01-05T03:00:00Z","end":"2026-01-05T04:00:00Z","durationSeconds":3600,"waitSeconds":7200,"user":"rep2","attributes":{"pages":3}}`)
}
