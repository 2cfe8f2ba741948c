// Package names compares names as people write them.
package names

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/unicode/norm"
)

// Fold gives one spelling to names that differ only in case, accents or the way words are joined:
// "São Paulo" and "sao-paulo" fold to the same.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Mn, r):
			return -1
		case r == '-' || r == '_' || unicode.IsSpace(r):
			return ' '
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(strings.TrimSpace(name)))
}

// Unknown reports a name that is not among the known ones, and suggests the nearest.
// When none is close and they are few, it lists them too.
func Unknown(kind, name string, known []string) error {
	const longest, few = 80, 12
	if runes := []rune(name); len(runes) > longest {
		name = string(runes[:longest]) + "..."
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	known = slices.DeleteFunc(known, func(k string) bool { return k == "" })
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %q", kind, name)
	}
	folded := Fold(name)
	nearest, least := "", 0
	for _, candidate := range known {
		other := Fold(candidate)
		distance := 2 * levenshtein.ComputeDistance(folded, other)
		if distance == 4 && sameLetters(folded, other) {
			distance = 2 // two letters swapped are one slip
		}
		if len(folded) >= 3 && strings.Contains(other, folded) {
			distance = min(distance, 3) // a part of a name ranks between one slip and two
		}
		if nearest == "" || distance < least {
			nearest, least = candidate, distance
		}
	}
	if least > max(len(folded), 4) && len(known) > 1 && len(known) <= few {
		return fmt.Errorf("unknown %s %q; did you mean %q? (known: %s)", kind, name, nearest, strings.Join(known, ", "))
	}
	question := fmt.Sprintf("did you mean %q?", nearest)
	return fmt.Errorf("unknown %s %q; %s", kind, name, question)
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
