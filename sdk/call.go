package sdk

import "context"

// A Call asks a connector to run one action. Its arguments have been checked
// against the action's schemas, and its context carries the deadline.
type Call struct {
	// ID is unique to the call, and serves as its idempotency key.
	ID string
	// Action and Plan are the [Action.ID] and [Action.Plan] that were described.
	Action string
	Plan   JSON
	// ReadOnly is [Action.ReadOnly], or the operator's override of it.
	ReadOnly bool

	// Preview is set on a call that only a [Previewer] gets.
	Preview bool

	// Params holds the parameters that were given, in the order declared.
	Params []Value
	// Input is the request's body or the action's arguments; nil if left out.
	Input JSON
	// Pages is how many pages of a list to fetch and join. 0 means one.
	Pages int

	Caller      Caller
	Intent      Intent
	Credentials []Credential

	// Host reaches back into the gateway as Caller, until the call returns.
	Host Host
}

// A Value is the argument given for a [Param].
type Value struct {
	In    Location
	Name  string
	Value JSON
}

// A Caller is the person for whom a call is made, and the agent that they use.
type Caller struct {
	User   string
	Groups []string
	Agent  string
}

// Intent is what the AI client said about why it makes a call.
type Intent struct {
	UserInput string
	Reasoning string
	// Context is the customer_execution_context argument, or nil.
	Context JSON
}

// A Result is what an action gave.
type Result struct {
	// Status is an HTTP status; 0 means 200. From 400 up, the call has failed
	// and Body is the service's account of why.
	Status int
	// Body is JSON, or else UTF-8 text, which the caller receives as a string.
	// It is not copied, so it must not change once it has been returned.
	Body []byte
	// Headers are those worth showing the caller, such as paging links and rate
	// limits, with lower-case names.
	Headers map[string]string
	// Media is content that is not text.
	Media []Media
	// Meta is the _meta of a listed tool's result.
	Meta JSON
}

// Media is an image, a sound or any other file in a result.
type Media struct {
	MIMEType string
	// Name is a file name or URI, if there is one.
	Name string
	Data []byte
}

// A File is how a caller passes a file in an action's arguments.
type File struct {
	Name        string `json:"filename,omitempty"`
	ContentType string `json:"content_type,omitempty"`
	Content     []byte `json:"content_base64"`
}

// FileSchema is the JSON Schema of a [File].
const FileSchema = `{"type":"object","required":["content_base64"],"properties":{` +
	`"filename":{"type":"string"},"content_type":{"type":"string"},` +
	`"content_base64":{"type":"string","contentEncoding":"base64"}}}`

// Host is the gateway, as a connector sees it during a call. It allows nothing
// that the call's caller could not do. Its methods may be called concurrently.
type Host interface {
	// Run runs an action of any app. Arguments has the flat form of
	// run_action's context, without operationId.
	Run(ctx context.Context, app, action string, arguments JSON) (*Result, error)

	// Rank orders texts by how well they answer a query, with the gateway's
	// search engine. Texts that do not fit are left out.
	Rank(ctx context.Context, query string, texts []string, limit int) ([]Match, error)

	// Embed returns a unit vector for each text. It fails with
	// [CodeUnavailable] if the gateway has no embedding model.
	Embed(ctx context.Context, texts []string) ([][]float32, error)
}

// A Match is one of the texts given to [Host.Rank].
type Match struct {
	Index int     `json:"index"`
	Score float64 `json:"score"`
}
