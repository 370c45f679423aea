package mcp

import (
	"regexp"
	"slices"
	"strings"

	"github.com/patchbay-gateway/patchbay/sdk"
)

var wordStart = regexp.MustCompile(`(\p{Ll}|\d)(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})`)

// classify reads a tool's type and resource from its name, whether the verb
// comes first ("create_issue"), after a prefix ("jira_create_issue") or last
// ("issueCreate"). The type steers search only: it grants nothing.
func classify(name string, readOnly bool) (sdk.ActionType, string) {
	words := strings.FieldsFunc(strings.ToLower(wordStart.ReplaceAllString(name, "$1$3 $2$4")), func(r rune) bool {
		return strings.ContainsRune(" _-./:", r)
	})
	kind, noun := sdk.TypeExecute, words
	if i := slices.IndexFunc(words, func(word string) bool { return typeOfVerb(word) != "" }); i >= 0 {
		kind, noun = typeOfVerb(words[i]), words[i+1:]
		if len(noun) == 0 {
			noun = words[:i]
		}
	}
	if readOnly && kind != sdk.TypeSearch {
		kind = sdk.TypeGet
	}
	for i, word := range noun {
		if i > 0 && slices.Contains([]string{"by", "for", "from", "in", "of", "on", "to", "with"}, word) {
			noun = noun[:i]
			break
		}
	}
	return kind, strings.Join(noun, " ")
}

func typeOfVerb(word string) sdk.ActionType {
	switch word {
	case "get", "read", "fetch", "show", "view", "describe", "retrieve", "download":
		return sdk.TypeGet
	case "list", "search", "find", "query", "lookup":
		return sdk.TypeSearch
	case "create", "add", "insert", "upload", "post":
		return sdk.TypeAdd
	case "update", "edit", "set", "write", "modify", "patch", "rename", "move", "replace":
		return sdk.TypeUpdate
	case "delete", "remove", "drop", "destroy", "purge":
		return sdk.TypeDelete
	case "run", "execute", "send", "trigger", "start", "stop":
		return sdk.TypeExecute
	}
	return ""
}
