package cellib

import (
	"bytes"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// lineMatcher is regexp's MatchString for many lines of which few match. Package regexp skips ahead only to one
// literal prefix, so it is slow at alternatives, and where case is ignored. The result is not safe for concurrent use.
func lineMatcher(pattern string) (func(string) bool, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	words := neededWords(tree)
	if words == nil {
		return compiled.MatchString, nil
	}
	var lower []byte
	return func(line string) bool {
		lower = append(lower[:0], line...)
		for i, c := range lower {
			if c >= utf8.RuneSelf {
				return compiled.MatchString(line)
			} else if 'A' <= c && c <= 'Z' {
				lower[i] = c - 'A' + 'a'
			}
		}
		return slices.ContainsFunc(words, func(word []byte) bool { return bytes.Contains(lower, word) }) && compiled.MatchString(line)
	}, nil
}

// neededWords returns texts in lower case, of which every match has at least one. It is nil if it knows of none.
func neededWords(tree *syntax.Regexp) (words [][]byte) {
	shortest := func(words [][]byte) int {
		return len(slices.MinFunc(words, func(a, b []byte) int { return len(a) - len(b) }))
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return [][]byte{[]byte(strings.ToLower(string(tree.Rune)))}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range tree.Sub {
			if own := neededWords(part); own != nil && (words == nil || shortest(own) > shortest(words)) {
				words = own
			}
		}
	case syntax.OpAlternate:
		for _, alternative := range tree.Sub {
			own := neededWords(alternative)
			if own == nil {
				return nil
			}
			words = append(words, own...)
		}
	default:
	}
	return words
}
