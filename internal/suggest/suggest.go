// Package suggest finds what a mistyped word was meant to be.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that is fewest edits from word, ignoring case, and whether
// it is near enough to be a typo. The first of several equally near wins.
func Nearest(word string, choices []string) (nearest string, likely bool) {
	const longest = 256 // bytes; the distance costs the product of the two lengths
	word = strings.ToLower(word[:min(len(word), longest)])
	best := -1
	for _, choice := range choices {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(choice)); best < 0 || d < best {
			nearest, best = choice, d
		}
	}
	return nearest, best >= 0 && best <= max(2, len(word)/4)
}
