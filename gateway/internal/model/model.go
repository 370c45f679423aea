// Package model asks language models, from Anthropic or from any server that
// speaks OpenAI's API.
package model

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-gateway/patchbay/gateway/internal/credential"
	"github.com/patchbay-gateway/patchbay/gateway/internal/workspace"
	"github.com/patchbay-gateway/patchbay/sdk"
	"github.com/patchbay-gateway/patchbay/sdk/suggest"
)

const (
	defaultMaxTokens = 4096
	defaultTimeout   = 2 * time.Minute
)

// Models are those that the workspace's providers offer.
type Models struct {
	// Settings returns the settings in force.
	Settings func() *workspace.Workspace
}

// A Request is one question.
type Request struct {
	// Model is PROVIDER/MODEL. PROVIDER/auto tries that provider's models in turn,
	// and is the default if there is only one provider.
	Model          string
	System, Prompt string
	// OutputSchema, if set, is the JSON Schema that the answer must fit.
	OutputSchema sdk.JSON
}

// A turn is one message of a conversation, the user's and the model's in turn.
type turn struct {
	fromModel bool
	text      string
}

// A question is what a provider is sent.
type question struct {
	provider      workspace.Provider
	model, system string
	turns         []turn
	schema        sdk.JSON
}

// A providerError is a provider's refusal.
type providerError struct {
	status  int
	message string
}

func (e *providerError) Error() string { return e.message }

var errCutShort = errors.New("the answer was cut short")

// Complete returns the model's answer: a value that fits the output schema, or
// else its text as a JSON string.
func (m *Models) Complete(ctx context.Context, r Request) (sdk.JSON, error) {
	name, provider, models, err := m.choose(r.Model)
	if err != nil {
		return nil, err
	}
	provider.MaxTokens, provider.Timeout = cmp.Or(provider.MaxTokens, defaultMaxTokens), cmp.Or(provider.Timeout, defaultTimeout)
	q := question{provider: provider, system: r.System, turns: []turn{{text: r.Prompt}}}
	var want *output
	if len(r.OutputSchema) > 0 && r.OutputSchema.Kind() != 'n' {
		if want, err = compileOutput(r.OutputSchema); err != nil {
			return nil, err
		}
		q.schema, q.system = r.OutputSchema, strings.TrimSpace(r.System+"\n\n"+want.instruction())
	}
	secrets := credential.Secrets{}
	if provider.APIKey != "" {
		secrets = append(secrets, provider.APIKey)
	}
	var failure *sdk.Error
	for _, q.model = range models {
		answer, err := q.answer(ctx, want)
		if err == nil {
			return answer, nil
		}
		if failure = secrets.Error(classify(err, name, q)); ctx.Err() != nil {
			break
		}
	}
	return nil, failure
}

// answer asks once, and once more with the faults if the answer does not fit.
func (q question) answer(ctx context.Context, want *output) (sdk.JSON, error) {
	for mended := false; ; mended = true {
		text, err := q.ask(ctx)
		if err != nil {
			return nil, err
		}
		if want == nil {
			return json.Marshal(text)
		}
		value, err := want.read(text)
		if err == nil || mended {
			return value, err
		}
		q.turns = append(slices.Clip(q.turns), turn{true, cmp.Or(text, "(nothing)")},
			turn{text: err.Error() + "\nAnswer again, with only the corrected JSON."})
	}
}

func (q question) ask(ctx context.Context) (string, error) {
	if q.provider.Type == workspace.Anthropic {
		return q.askAnthropic(ctx)
	}
	return q.askOpenAI(ctx)
}

// client follows no redirect, so that the key goes to the configured address only.
func client() *http.Client {
	return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func classify(err error, provider string, q question) *sdk.Error {
	model := provider + "/" + q.model
	refusal, refused := errors.AsType[*providerError](err)
	switch _, coded := errors.AsType[*sdk.Error](err); {
	case coded:
		e := sdk.AsError(err, "")
		return sdk.Errorf(e.Code, "%s: %s", model, e.Message)
	case errors.Is(err, errCutShort):
		return sdk.Errorf(sdk.CodeTooLarge, "the answer of %s is over providers.%s.max_tokens (%d)", model, provider, q.provider.MaxTokens)
	case errors.Is(err, context.DeadlineExceeded):
		return sdk.Errorf(sdk.CodeTimeout, "%s did not answer in time", model).WithHint("raise providers.%s.timeout", provider)
	case !refused:
		return sdk.Errorf(sdk.CodeUnavailable, "%s cannot be reached: %v", model, err).WithHint("check providers.%s.base_url", provider)
	}
	e := sdk.Errorf(sdk.CodeUpstreamError, "%s answered %d: %.500s", model, refusal.status, refusal.message)
	switch {
	case refusal.status == http.StatusUnauthorized || refusal.status == http.StatusForbidden:
		return e.WithHint("check providers.%s.api_key", provider)
	case refusal.status == http.StatusTooManyRequests:
		e.Code = sdk.CodeRateLimited
	case refusal.status >= http.StatusInternalServerError:
		e.Code = sdk.CodeUnavailable
	}
	return e
}

// Check reports whether a request could name the model.
func (m *Models) Check(model string) error {
	_, _, _, err := m.choose(model)
	return err
}

// choose returns the provider that a name means, and the models to try.
func (m *Models) choose(choice string) (name string, provider workspace.Provider, models []string, err error) {
	providers := m.Settings().Providers
	var known []string
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		for _, model := range append([]string{workspace.AutoModel}, providers[name].Models...) {
			known = append(known, name+"/"+model)
		}
	}
	if len(known) == 0 {
		return "", provider, nil, sdk.Errorf(sdk.CodeUnavailable, "the gateway has no language model").
			WithHint("the operator adds one under providers in %s", workspace.SettingsFile)
	}
	if choice == "" && len(providers) == 1 {
		choice = known[0]
	}
	if !slices.Contains(known, choice) {
		e := sdk.Errorf(sdk.CodeNotFound, "there is no model %.100q", choice).WithHint("name one as PROVIDER/MODEL or PROVIDER/auto")
		if e.Field, e.Suggestions = "model", suggest.Near(choice, slices.Values(known)); e.Suggestions == nil {
			e.Suggestions = known
		}
		return "", provider, nil, e
	}
	name, model, _ := strings.Cut(choice, "/")
	if provider = providers[name]; provider.Fault != nil {
		return "", provider, nil, sdk.Errorf(sdk.CodeUnavailable, "the provider %s is not available: %s", name, provider.Fault)
	}
	if model == workspace.AutoModel {
		return name, provider, provider.Models, nil
	}
	return name, provider, []string{model}, nil
}
