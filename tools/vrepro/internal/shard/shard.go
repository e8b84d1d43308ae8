// Package shard splits numbered work between processes that never talk to each other.
package shard

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// Shard is one of Count parts, numbered from 1. The zero value is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// AddFlag offers --shard.
func AddFlag(command *cobra.Command, s *Shard) {
	command.Flags().Var(s, "shard", "do only part `I/N` of the work; I runs from 1 to N, or from 0 to N-1")
}

// Has reports whether the item, numbered from 0, is this shard's.
func (s Shard) Has(item int) bool { return s.Count == 0 || item%s.Count == s.Index-1 }

// String implements pflag.Value. It is empty for the whole.
func (s *Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Type implements pflag.Value.
func (*Shard) Type() string { return "shard" }

// Set implements pflag.Value. 0/N is N/N, so that an Indexed Job, which counts from 0, covers every part too.
func (s *Shard) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(left)
	count, badCount := strconv.Atoi(right)
	if badIndex != nil || badCount != nil || count < 1 || index < 0 || index > count {
		return errors.New("want I/N with N at least 1 and I between 0 and N, as in 2/4")
	}
	if index == 0 {
		index = count
	}
	*s = Shard{index, count}
	return nil
}
