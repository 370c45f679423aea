package helpdesk

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	defaultPageSize = 20
	maxPageSize     = 100
	maxSubject      = 200
)

var (
	statuses   = []string{"open", "pending", "closed"}
	priorities = []string{"low", "normal", "high", "urgent"}
)

type ticket struct {
	ID int `json:"id"`
	details
	Attachments []attachment `json:"attachments"`
	CreatedAt   time.Time    `json:"created_at"`
	UpdatedAt   time.Time    `json:"updated_at"`

	comments []comment
}

// details are the fields of a ticket that a caller may set.
type details struct {
	Subject     string     `json:"subject"`
	Description string     `json:"description"`
	Status      string     `json:"status"`
	Priority    string     `json:"priority"`
	CustomerID  int        `json:"customer_id"`
	Assignee    *string    `json:"assignee"`
	DueAt       *time.Time `json:"due_at"`
	Tags        []string   `json:"tags"`
}

// clone shares no memory with v, so that a refused change leaves no trace.
func (v details) clone() details {
	if v.Assignee != nil {
		v.Assignee = new(*v.Assignee)
	}
	if v.DueAt != nil {
		v.DueAt = new(*v.DueAt)
	}
	v.Tags = slices.Clone(v.Tags)
	return v
}

// change returns v with the request's fields laid over it.
func (d *desk) change(v details, r *http.Request) (details, error) {
	v = v.clone()
	if err := decode(r, &v); err != nil {
		return v, err
	}
	faults := []error{required("subject", v.Subject), oneOf("status", v.Status, statuses), oneOf("priority", v.Priority, priorities)}
	if utf8.RuneCountInString(v.Subject) > maxSubject {
		faults = append(faults, fmt.Errorf("subject must have at most %d characters", maxSubject))
	}
	if !d.hasCustomer(v.CustomerID) {
		faults = append(faults, errors.New("customer_id must be the id of a customer"))
	}
	return v, errors.Join(faults...)
}

func (d *desk) onTicket(op func(*ticket, *http.Request) reply) operation {
	return func(r *http.Request) reply {
		i, found := slices.BinarySearchFunc(d.tickets, pathID(r, "ticket_id"), func(t *ticket, id int) int { return cmp.Compare(t.ID, id) })
		if !found {
			return notFound(r, "ticket_id")
		}
		return op(d.tickets[i], r)
	}
}

func (d *desk) add(v details, at time.Time) *ticket {
	d.lastTicketID++
	t := &ticket{ID: d.lastTicketID, details: v, CreatedAt: at, UpdatedAt: at}
	d.tickets = append(d.tickets, t)
	return t
}

func (d *desk) createTicket(r *http.Request) reply {
	v, err := d.change(details{Status: "open", Priority: "normal"}, r)
	if err != nil {
		return invalid(err)
	}
	return created(d.add(v, now()))
}

func getTicket(t *ticket, _ *http.Request) reply { return ok(t) }

func (d *desk) updateTicket(t *ticket, r *http.Request) reply {
	v, err := d.change(t.details, r)
	if err != nil {
		return invalid(err)
	}
	t.details, t.UpdatedAt = v, now()
	return ok(t)
}

func (d *desk) deleteTicket(t *ticket, _ *http.Request) reply {
	d.tickets = slices.DeleteFunc(d.tickets, func(other *ticket) bool { return other == t })
	return reply{status: http.StatusNoContent}
}

// A search is listTickets' query. A cursor is the last id of the page before, so
// paging skips and repeats nothing when tickets come and go.
type search struct {
	url.Values
	limit, after, customerID int
}

func parseSearch(query url.Values) (search, error) {
	var faults []error
	number := func(name string, otherwise int) int {
		if !query.Has(name) {
			return otherwise
		}
		n, err := strconv.Atoi(query.Get(name))
		if err != nil || n < 1 {
			faults = append(faults, fmt.Errorf("%s must be a whole number from 1", name))
		}
		return n
	}
	s := search{query, number("limit", defaultPageSize), number("cursor", 0), number("customer_id", 0)}
	if s.limit > maxPageSize {
		faults = append(faults, fmt.Errorf("limit must be at most %d", maxPageSize))
	}
	for _, status := range query["status"] {
		faults = append(faults, oneOf("status", status, statuses))
	}
	if query.Has("priority") {
		faults = append(faults, oneOf("priority", query.Get("priority"), priorities))
	}
	return s, errors.Join(faults...)
}

func (s search) matches(t *ticket) bool {
	return t.ID > s.after &&
		(s.customerID == 0 || s.customerID == t.CustomerID) &&
		(!s.Has("status") || slices.Contains(s.Values["status"], t.Status)) &&
		(!s.Has("priority") || s.Get("priority") == t.Priority) &&
		(!s.Has("assignee") || t.Assignee != nil && s.Get("assignee") == *t.Assignee) &&
		strings.Contains(strings.ToLower(t.Subject+"\n"+t.Description), strings.ToLower(s.Get("q")))
}

func (d *desk) listTickets(r *http.Request) reply {
	s, err := parseSearch(r.URL.Query())
	if err != nil {
		return invalid(err)
	}
	var page struct {
		Items      []*ticket `json:"items"`
		NextCursor *string   `json:"next_cursor"`
	}
	answer := ok(&page)
	for _, t := range d.tickets {
		if !s.matches(t) {
			continue
		}
		if len(page.Items) == s.limit {
			page.NextCursor = new(strconv.Itoa(page.Items[s.limit-1].ID))
			s.Set("cursor", *page.NextCursor)
			answer.header = http.Header{"Link": {fmt.Sprintf(`</tickets?%s>; rel="next"`, s.Encode())}}
			break
		}
		page.Items = append(page.Items, t)
	}
	return answer
}

func (d *desk) getStats(*http.Request) reply {
	zeros := func(names []string) map[string]int {
		counts := make(map[string]int)
		for _, name := range names {
			counts[name] = 0
		}
		return counts
	}
	byStatus, byPriority, unassigned := zeros(statuses), zeros(priorities), 0
	for _, t := range d.tickets {
		byStatus[t.Status]++
		byPriority[t.Priority]++
		if t.Assignee == nil && t.Status != "closed" {
			unassigned++
		}
	}
	return ok(map[string]any{"total": len(d.tickets), "unassigned": unassigned, "by_status": byStatus, "by_priority": byPriority})
}
