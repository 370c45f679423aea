package search

import "github.com/patchbay-gateway/patchbay/sdk"

// isStopWord reports whether a word says nothing of a text's subject.
func isStopWord(text string) bool {
	switch text {
	case "a", "an", "the", "this", "that", "these", "those", "some", "any", "such", "each", "every",
		"i", "we", "us", "our", "you", "your", "he", "him", "his", "she", "her", "it", "its", "they", "them", "their",
		"am", "is", "are", "was", "were", "be", "been", "being", "do", "does", "did", "has", "have", "had", "having",
		"can", "could", "will", "would", "shall", "should", "may", "might", "must",
		"and", "or", "but", "if", "so", "than", "then", "as", "because", "while", "also", "just", "very", "too",
		"of", "to", "in", "on", "at", "by", "for", "from", "with", "into", "onto", "about", "via",
		"what", "which", "who", "whom", "whose", "when", "where", "why", "how", "there", "here",
		"s", "t", "d", "m", "ll", "re", "ve", "please", "want", "need", "like":
		return true
	}
	return false
}

// intentOf returns the types of action that a query opening with this word
// asks for, or none.
func intentOf(text string) []sdk.ActionType {
	switch text {
	case "get", "show", "fetch", "retrieve", "read", "view", "see", "display", "list", "find", "search", "look",
		"lookup", "browse", "check", "download", "count", "what", "which", "who", "when", "where":
		return []sdk.ActionType{sdk.TypeGet, sdk.TypeSearch}
	case "create", "add", "new", "insert", "register", "post", "upload", "send", "submit":
		return []sdk.ActionType{sdk.TypeAdd, sdk.TypeExecute}
	case "update", "edit", "change", "modify", "rename", "set", "patch", "replace", "adjust":
		return []sdk.ActionType{sdk.TypeUpdate}
	case "delete", "remove", "erase", "destroy", "drop", "purge", "wipe":
		return []sdk.ActionType{sdk.TypeDelete}
	}
	return nil
}
