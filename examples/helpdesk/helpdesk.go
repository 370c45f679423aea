// Package helpdesk is the sample API that specs/helpdesk.yaml describes. Its
// state lives in memory.
package helpdesk

import (
	"bytes"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

const maxBodyBytes = 1 << 20

// A desk is the API's state. Its lists are in order of id.
type desk struct {
	mu           sync.Mutex
	tickets      []*ticket
	customers    []customer
	lastTicketID int
}

// An operation runs with the desk locked and the request's body in memory.
type operation func(*http.Request) reply

// A reply's body is sent as JSON, unless it is nil or a []byte.
type reply struct {
	status int
	body   any
	header http.Header
}

// New returns the API with a few sample tickets. Each request must carry token
// as its bearer token.
func New(token string) http.Handler {
	d := seeded()
	mux := http.NewServeMux()
	for pattern, op := range d.routes() {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			answer := d.serve(op, r, token)
			maps.Copy(w.Header(), answer.header)
			w.WriteHeader(answer.status)
			if body, ok := answer.body.([]byte); ok {
				_, _ = w.Write(body) // It fails only if the client has gone.
			}
		})
	}
	return mux
}

func (d *desk) routes() map[string]operation {
	return map[string]operation{
		"GET /tickets":                                         d.listTickets,
		"POST /tickets":                                        d.createTicket,
		"GET /tickets/{ticket_id}":                             d.onTicket(getTicket),
		"PATCH /tickets/{ticket_id}":                           d.onTicket(d.updateTicket),
		"DELETE /tickets/{ticket_id}":                          d.onTicket(d.deleteTicket),
		"GET /tickets/{ticket_id}/comments":                    d.onTicket(listComments),
		"POST /tickets/{ticket_id}/comments":                   d.onTicket(addComment),
		"POST /tickets/{ticket_id}/attachments":                d.onTicket(uploadAttachment),
		"GET /tickets/{ticket_id}/attachments/{attachment_id}": d.onTicket(downloadAttachment),
		"GET /customers":                                       d.listCustomers,
		"POST /customers":                                      d.createCustomer,
		"GET /customers/{customer_id}":                         d.getCustomer,
		"GET /stats":                                           d.getStats,
	}
}

// serve returns an encoded reply. It holds the lock neither while a client sends
// nor while it receives, so a slow one delays no other.
func (d *desk) serve(op operation, r *http.Request, token string) reply {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
		answer := refuse(http.StatusUnauthorized, "send the token as Authorization: Bearer TOKEN").encoded()
		answer.header.Set("WWW-Authenticate", "Bearer")
		return answer
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBodyBytes+1))
	if err != nil {
		return invalid(err).encoded()
	}
	if len(body) > maxBodyBytes {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d bytes", maxBodyBytes).encoded()
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	d.mu.Lock()
	defer d.mu.Unlock()
	return op(r).encoded()
}

func (r reply) encoded() reply {
	if _, raw := r.body.([]byte); raw || r.body == nil {
		return r
	}
	body, err := json.Marshal(r.body, json.Deterministic(true))
	if err != nil {
		return refuse(http.StatusInternalServerError, "the reply cannot be encoded").encoded()
	}
	if r.header == nil {
		r.header = http.Header{}
	}
	r.header.Set("Content-Type", "application/json")
	r.body = body
	return r
}

func ok(body any) reply       { return reply{status: http.StatusOK, body: body} }
func created(body any) reply  { return reply{status: http.StatusCreated, body: body} }
func invalid(err error) reply { return refuse(http.StatusBadRequest, "%v", err) }

func notFound(r *http.Request, parameter string) reply {
	return refuse(http.StatusNotFound, "nothing has the %s %q", parameter, r.PathValue(parameter))
}

func refuse(status int, format string, args ...any) reply {
	message := strings.ToValidUTF8(fmt.Sprintf(format, args...), "\ufffd")
	return reply{status: status, body: map[string]string{"message": message}}
}

// decode lays the body's fields over those that into already has.
func decode(r *http.Request, into any) error {
	if err := json.UnmarshalRead(r.Body, into, json.RejectUnknownMembers(true)); err != nil {
		if e, ok := errors.AsType[*json.SemanticError](err); ok && e.JSONPointer != "" {
			return fmt.Errorf("%s is not a known field, or has the wrong type or format", e.JSONPointer[1:])
		}
		return errors.New("the body must be a JSON object")
	}
	return nil
}

// pathID returns 0, which nothing has, for what is not a number.
func pathID(r *http.Request, parameter string) int {
	id, _ := strconv.Atoi(r.PathValue(parameter))
	return id
}

func oneOf(field, value string, allowed []string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s must be one of %s", field, strings.Join(allowed, ", "))
}

func required(field, value string) error {
	if value == "" {
		return fmt.Errorf("%s must not be empty", field)
	}
	return nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }
