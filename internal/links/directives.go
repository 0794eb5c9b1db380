package links

import (
	"strings"
	"unicode"
)

// isSeparator reports whether people put r between the words of a rel attribute or
// of robots directives. The standards allow only spaces in one, and commas in the other.
func isSeparator(r rune) bool { return r == ',' || r == ';' || r == '|' || unicode.IsSpace(r) }

// HasWord reports whether a list such as "ugc,nofollow" holds word, in any letter case.
func HasWord(list, word string) bool {
	for w := range strings.FieldsFuncSeq(list, isSeparator) {
		if strings.EqualFold(w, word) {
			return true
		}
	}
	return false
}

// Addresses reports whether a meta element with this name gives directives to agent.
func Addresses(name, agent string) bool {
	name = strings.TrimSpace(name)
	return strings.EqualFold(name, "robots") || (name != "" && strings.EqualFold(name, agent))
}

// Directs reports whether robots directives, such as "noindex, nofollow" or
// "somebot: none", tell agent the rule, which is "noindex" or "nofollow".
func Directs(directives, agent, rule string) bool {
	addressed := true // The words so far name no crawler, or the last that they name is agent.
	isValue := false  // The word follows a name such as "max-image-preview", whose "none" is not a rule.
	words := strings.FieldsFunc(strings.ReplaceAll(strings.ToLower(directives), ":", " : "), isSeparator)
	for i, word := range words {
		isName := i+1 < len(words) && words[i+1] == ":"
		switch {
		case word == ":":
		case isValue:
			isValue = false
		case isName && (strings.HasPrefix(word, "max-") || word == "unavailable_after"):
			isValue = true
		case word == rule || word == "none":
			if addressed {
				return true
			}
		case isName && !isPartOfTime(word):
			addressed = word == "*" || Addresses(word, agent)
		}
	}
	return false
}

// isPartOfTime keeps the "15" of a time such as 15:00 from naming a crawler.
func isPartOfTime(word string) bool {
	return isDigit(word[len(word)-1]) && !unicode.IsLetter(rune(word[0]))
}
