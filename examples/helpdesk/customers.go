package helpdesk

import (
	"errors"
	"net/http"
	"net/mail"
)

var plans = []string{"free", "team", "enterprise"}

type customer struct {
	ID int `json:"id"`
	company
}

// A company is the part of a customer that a caller writes.
type company struct {
	Name  string `json:"name"`
	Email string `json:"email"`
	Plan  string `json:"plan"`
}

func (d *desk) hasCustomer(id int) bool { return 1 <= id && id <= len(d.customers) }

func (d *desk) listCustomers(*http.Request) reply { return ok(map[string]any{"items": d.customers}) }

func (d *desk) getCustomer(r *http.Request) reply {
	id := pathID(r, "customer_id")
	if !d.hasCustomer(id) {
		return notFound(r, "customer_id")
	}
	return ok(d.customers[id-1])
}

func (d *desk) createCustomer(r *http.Request) reply {
	c := customer{len(d.customers) + 1, company{Plan: "free"}}
	if err := decode(r, &c.company); err != nil {
		return invalid(err)
	}
	faults := []error{required("name", c.Name), oneOf("plan", c.Plan, plans)}
	if address, err := mail.ParseAddress(c.Email); err != nil || address.Address != c.Email {
		faults = append(faults, errors.New("email must be an address such as it@example.com"))
	}
	if err := errors.Join(faults...); err != nil {
		return invalid(err)
	}
	d.customers = append(d.customers, c)
	return created(c)
}
