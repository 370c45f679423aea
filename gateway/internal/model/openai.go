package model

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/patchbay-gateway/patchbay/sdk"
)

const openAIURL = "https://api.openai.com/v1"

func (q question) askOpenAI(ctx context.Context) (string, error) {
	base := cmp.Or(q.provider.BaseURL, openAIURL)
	// A service, unlike a client, takes no key or address from the environment.
	service := openai.NewChatCompletionService(option.WithBaseURL(base),
		option.WithAPIKey(q.provider.APIKey), option.WithHTTPClient(client()), option.WithRequestTimeout(q.provider.Timeout))
	params := openai.ChatCompletionNewParams{Model: q.model}
	// OpenAI's newer models refuse the older name, and other servers ignore the newer.
	if strings.HasPrefix(base, openAIURL) {
		params.MaxCompletionTokens = openai.Int(q.provider.MaxTokens)
	} else {
		params.MaxTokens = openai.Int(q.provider.MaxTokens)
	}
	if q.system != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(q.system))
	}
	for _, t := range q.turns {
		if t.fromModel {
			params.Messages = append(params.Messages, openai.AssistantMessage(t.text))
		} else {
			params.Messages = append(params.Messages, openai.UserMessage(t.text))
		}
	}
	if gjson.GetBytes(q.schema, "type").Str == "object" { // the only kind that the API takes
		params.ResponseFormat.OfJSONSchema = &openai.ResponseFormatJSONSchemaParam{
			JSONSchema: openai.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Schema: q.schema},
		}
	}

	completion, err := service.New(ctx, params)
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		return "", &providerError{refusal.StatusCode, cmp.Or(refusal.Message, refusal.RawJSON())}
	}
	if err != nil {
		return "", err
	}
	if len(completion.Choices) == 0 {
		return "", sdk.Errorf(sdk.CodeUpstreamError, "the reply holds no answer")
	}
	switch choice := completion.Choices[0]; {
	case choice.FinishReason == "length":
		return "", errCutShort
	case choice.Message.Refusal != "" || choice.FinishReason == "content_filter":
		return "", sdk.Errorf(sdk.CodeUpstreamError, "the model declined to answer: %s", cmp.Or(choice.Message.Refusal, choice.FinishReason))
	default:
		return choice.Message.Content, nil
	}
}
