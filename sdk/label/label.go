package label

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/patchbay-gateway/patchbay/sdk"
)

// The verbs by which operations are named.
const (
	searchVerbs = " list search find query filter lookup browse enumerate "
	getVerbs    = " get fetch retrieve read show describe view download return check count preview inspect "
	addVerbs    = " create add insert register "
	updateVerbs = " update edit modify patch rename replace set upsert write "
	deleteVerbs = " delete remove destroy purge erase revoke unregister deregister uninstall "
	// otherChanges name a change wherever they lead.
	otherChanges = " cancel enable disable activate deactivate approve reject decline accept confirm logout signout logoff" +
		" subscribe unsubscribe reset restart reboot shutdown terminate kill send resend submit publish unpublish execute" +
		" suspend resume pause restore rotate regenerate invalidate flush clear toggle assign unassign unlock unblock" +
		" unfollow unarchive unlink disconnect abort save apply move mark increment decrement" +
		" verify authorize authenticate login attach detach acknowledge dismiss redeem consume "
	// doubtfulChanges are as often nouns, so they count only where they read as verbs.
	doubtfulChanges = " start stop run post put open close archive import upload merge lock deploy sync trigger invite share" +
		" push transfer refund charge pay capture void copy clone install join leave follow block ban retry refresh change switch turn" +
		" request exchange notify complete finish "
	// effects are nearly always nouns, so they count only before an article or "that".
	effects = " test generate indicate report signal record grant claim "

	articles = " a an the all this your my new another one that "
	// reports end a name for something that is read about a change.
	reports = " status history log logs info information detail details option options progress result results" +
		" setting settings summary stats statistics report reports feed policy policies reasons url schedule eligibility "
)

// An Operation is what the labels are derived from.
type Operation struct {
	Method, Path string
	// ID is the spec's operationId, if it has one.
	ID      string
	Summary string
	Tags    []string
	// Listing says that the reply is a list, or a page of one.
	Listing bool
}

func isRead(word string) bool { return Among(word, searchVerbs) || Among(word, getVerbs) }

func isChange(word string) bool {
	return Among(word, addVerbs) || Among(word, updateVerbs) || Among(word, deleteVerbs) || Among(word, otherChanges)
}

func isVerb(word string) bool { return isRead(word) || isChange(word) }

// Classify returns what an operation does, and whether it changes nothing.
func Classify(o Operation) (_ sdk.ActionType, readOnly bool) {
	name, sentence := o.name(), o.sentence()
	safe := o.Method == http.MethodGet || o.Method == http.MethodHead || o.Method == "QUERY"
	if safe {
		if verb := o.change(name, sentence); verb != "" {
			return typeOf(verb), false
		}
		if o.Method == "QUERY" || o.Listing || Among(first(name, isVerb), searchVerbs) || Among(at(sentence, 0), searchVerbs) {
			return sdk.TypeSearch, true
		}
		return sdk.TypeGet, true
	}
	verb := first(name, isVerb)
	if lead := at(sentence, 0); isVerb(lead) && (verb == "" || isRead(verb)) {
		verb = lead
	}
	switch {
	case o.Method == http.MethodDelete:
		return sdk.TypeDelete, false
	case o.Method == http.MethodOptions:
		return sdk.TypeGet, false
	case o.Method == http.MethodPut || o.Method == http.MethodPatch:
		if Among(verb, addVerbs) || Among(verb, deleteVerbs) {
			return typeOf(verb), false
		}
		return sdk.TypeUpdate, false
	case verb != "":
		return typeOf(verb), false
	case o.Method == http.MethodPost && singular(at(o.lastSegment(), -1)) != at(o.lastSegment(), -1):
		return sdk.TypeAdd, false // A POST to a collection.
	}
	return sdk.TypeExecute, false
}

func typeOf(verb string) sdk.ActionType {
	switch {
	case Among(verb, searchVerbs):
		return sdk.TypeSearch
	case Among(verb, getVerbs):
		return sdk.TypeGet
	case Among(verb, addVerbs), verb == "upload", verb == "post":
		return sdk.TypeAdd
	case Among(verb, updateVerbs):
		return sdk.TypeUpdate
	case Among(verb, deleteVerbs):
		return sdk.TypeDelete
	}
	return sdk.TypeExecute
}

// change returns the verb by which a GET's names say that it changes something.
func (o Operation) change(name, sentence []string) string {
	for _, words := range [][]string{name, sentence} {
		if isRead(at(words, 0)) && Among(at(words, 1), " or and ") && isChange(singular(at(words, 2))) {
			return singular(words[2]) // "get or create"
		}
	}
	lead, verb := at(sentence, 0), first(name, isVerb)
	nameReads, sentenceReads := slices.ContainsFunc(name, isRead), isRead(lead)
	takesObject := Among(at(sentence, 1), articles)
	// "Update history" is a thing, and so is the update in "getUpdateChannel".
	// An id that starts with "GET" only repeats the route.
	leadIsNoun := Among(at(sentence, -1), reports) || !strings.HasPrefix(o.ID, "GET") && isRead(verb) && slices.Contains(name, lead) && at(name, -1) != lead
	verbIsNoun := Among(at(name, -1), reports) || at(name, -1) == "get" || sentenceReads && (nameReads || at(name, 0) != verb)
	switch segment := strings.Join(o.lastSegment(), ""); {
	case isChange(lead) && (takesObject || !leadIsNoun):
		return lead
	case Among(lead, doubtfulChanges+effects) && takesObject:
		return lead
	case sentenceReads && isRead(at(Words(o.ID), 0)):
		return ""
	case isChange(verb) && !verbIsNoun:
		return verb
	case sentenceReads:
		return ""
	case isChange(segment) && !strings.HasSuffix(o.Path, "}") && (o.ID == "" || !nameReads || len(sentence) == 0):
		return segment
	case !nameReads && !o.Listing && Among(at(name, 0), doubtfulChanges) && !Among(at(name, -1), reports):
		return name[0]
	case !nameReads && !o.Listing && Among(at(name, -1), doubtfulChanges) && strings.Contains(" to "+strings.Join(sentence, " ")+" ", " to "+at(name, -1)+" "):
		return at(name, -1)
	}
	return ""
}

// name returns the words of the id that say what is done. In "UpdateRuns_List"
// and "deleteRequests.get" they follow the name of a group.
func (o Operation) name() []string {
	if i := strings.LastIndexAny(o.ID, "./:_"); i > 0 && (o.ID[i] != '_' || o.ID[:i] != strings.ToLower(o.ID[:i])) {
		if words := Words(o.ID[i:]); isVerb(at(words, 0)) {
			return words
		}
	}
	return joinParticles(Words(o.ID))
}

var preamble = regexp.MustCompile(`(?i)^(\W*(deprecated|beta)\W+)?((use |call )?this (api |rest )?\w+( will| to| allows you to| lets you| is used to)? |allows you to |used to )?`)

// sentence returns the words of the summary, from its verb in plain form.
func (o Operation) sentence() []string {
	words := Words(o.Summary[len(preamble.FindString(o.Summary)):])
	// "Updates a user" has a verb, and "Updates for a user" has not.
	if len(words) > 1 && !Among(words[1], " of for by in since from feed list ") {
		words[0] = singular(words[0])
	}
	return joinParticles(words)
}

func joinParticles(words []string) []string {
	if Among(at(words, 0), " log sign ") && Among(at(words, 1), " out off ") {
		return append([]string{"logout"}, words[2:]...)
	}
	return words
}

var variable = regexp.MustCompile(`\{[^}]*\}`)

// segments returns the words of each literal part of the path.
func (o Operation) segments() [][]string {
	path, _, _ := strings.Cut(variable.ReplaceAllString(o.Path, "/"), "?")
	var segments [][]string
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/.:(", r) }) {
		words := Words(segment)
		if word := at(words, 0); strings.Trim(word, "v0123456789") != "" && !Among(strings.Join(words, ""), " api rest json xml php ") {
			segments = append(segments, words)
		}
	}
	return segments
}

func (o Operation) lastSegment() []string {
	if segments := o.segments(); len(segments) > 0 {
		return segments[len(segments)-1]
	}
	return nil
}

// Resource returns the thing that an operation acts on: the last noun of its
// path, or else its tag.
func Resource(o Operation) string {
	segments := o.segments()
	if len(o.Tags) > 0 {
		segments = slices.Insert(segments, 0, Words(o.Tags[0]))
	}
	for _, words := range slices.Backward(segments) {
		if i := slices.Index(words, "by"); i >= 0 {
			words = words[:i]
		}
		for isVerb(at(words, 0)) || Among(at(words, 0), " batch bulk all me info post ") {
			words = words[1:]
		}
		// "POST /sources/{id}/verify" acts on a source.
		if len(words) == 0 || len(words) == 1 && o.Method != http.MethodGet && (Among(words[0], doubtfulChanges) || words[0] == at(o.sentence(), 0)) {
			continue
		}
		words[len(words)-1] = singular(words[len(words)-1])
		return strings.Join(words, " ")
	}
	return ""
}

// at returns a word, counted from the end if i is negative, or else "".
func at(words []string, i int) string {
	if i < 0 {
		i += len(words)
	}
	if i < 0 || i >= len(words) {
		return ""
	}
	return words[i]
}

func first(words []string, is func(string) bool) string {
	if i := slices.IndexFunc(words, is); i >= 0 {
		return words[i]
	}
	return ""
}

// Rating scores an action by how well its spec lets a caller use it.
func Rating(a *sdk.Action) int {
	switch {
	case a.Deprecated:
		return 8
	case cmp.Or(a.Summary, a.Description) == "":
		return 5
	case a.Description != "" && a.Output != nil:
		return 2
	}
	return 3
}
