package model

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/sdk"
)

const anthropicURL = "https://api.anthropic.com"

func (q question) askAnthropic(ctx context.Context) (string, error) {
	// The SDK adds /v1 itself. A service, unlike a client, takes no key or address
	// from the environment.
	base := strings.TrimSuffix(strings.TrimRight(cmp.Or(q.provider.BaseURL, anthropicURL), "/"), "/v1")
	service := anthropic.NewMessageService(option.WithBaseURL(base),
		option.WithAPIKey(q.provider.APIKey), option.WithHTTPClient(client()), option.WithRequestTimeout(q.provider.Timeout))
	params := anthropic.MessageNewParams{Model: q.model, MaxTokens: q.provider.MaxTokens}
	if q.system != "" {
		params.System = []anthropic.TextBlockParam{{Text: q.system}}
	}
	for _, t := range q.turns {
		if t.fromModel {
			params.Messages = append(params.Messages, anthropic.NewAssistantMessage(anthropic.NewTextBlock(t.text)))
		} else {
			params.Messages = append(params.Messages, anthropic.NewUserMessage(anthropic.NewTextBlock(t.text)))
		}
	}

	message, err := service.New(ctx, params)
	if refusal, ok := errors.AsType[*anthropic.Error](err); ok {
		return "", &providerError{refusal.StatusCode, cmp.Or(gjson.Get(refusal.RawJSON(), "error.message").Str, refusal.RawJSON())}
	}
	if err != nil {
		return "", err
	}
	switch message.StopReason {
	case anthropic.StopReasonMaxTokens:
		return "", errCutShort
	case anthropic.StopReasonRefusal:
		return "", sdk.Errorf(sdk.CodeUpstreamError, "the model declined to answer")
	}
	var text strings.Builder
	for _, block := range message.Content {
		text.WriteString(block.Text)
	}
	return text.String(), nil
}
