package report

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/vrepro/vrepro/internal/shell"
)

// MergedFinds is what several records say together.
type MergedFinds struct {
	Explorations []ExplorationTotal
	// Finds are by exploration, and then in the order of FirstRun.
	Finds []Chosen
	// Gaps say what keeps the explorations from being whole.
	Gaps []string
}

// ExplorationTotal adds up the shards of one exploration.
type ExplorationTotal struct {
	Scenario string `json:"scenario"`
	Seed     uint64 `json:"seed"`
	Runs     int    `json:"runs"`
	Failed   int    `json:"failed"`
	Replays  int    `json:"replays"`
	Finds    int    `json:"finds"`
}

// Chosen is the find that stands for its signature in all shards. Its Count is their sum.
type Chosen struct {
	Scenario string `json:"scenario"`
	Find
	// Path is where its File is.
	Path   string `json:"path"`
	Replay string `json:"replay"`
}

// mergeFinds takes the shards with one scenario for one exploration, and any record that is not a shard for another.
func mergeFinds(records []SavedExploration) (merged MergedFinds, err error) {
	var groups [][]SavedExploration
	for _, record := range records {
		i := slices.IndexFunc(groups, func(group []SavedExploration) bool {
			return group[0].Scenario == record.Scenario && group[0].Shard.Count > 0 && record.Shard.Count > 0
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], record)
	}
	for i, group := range groups {
		for _, earlier := range groups[:i] {
			if a, b := earlier[0], group[0]; a.Scenario == b.Scenario && a.World == b.World && a.Seed == b.Seed {
				err = errors.Join(err, fmt.Errorf("the exploration of %s with seed %d comes twice, in %s and %s; remove one", a.Scenario, a.Seed, a.Path, b.Path))
			}
		}
		err = errors.Join(err, merged.add(group))
	}
	return merged, err
}

func (m *MergedFinds) add(shards []SavedExploration) error {
	sum := ExplorationTotal{Scenario: shards[0].Scenario, Seed: shards[0].Seed}
	var parts []shardPart
	var chosen []Chosen
	for _, s := range shards {
		parts = append(parts, shardPart{Shard: s.Shard, Source: s.Path, Traits: []trait{
			{Name: "seed", Value: fmt.Sprint(s.Seed)}, {Name: "world", Value: s.World}, {Name: "--runs", Value: fmt.Sprint(s.Budget)},
			{Name: "version", Value: cmp.Or(s.Version, "unknown")}, {Name: "--kube-version", Value: cmp.Or(s.KubeVersion, "the default")},
		}})
		sum.Runs, sum.Failed, sum.Replays = sum.Runs+s.Runs, sum.Failed+s.Failed, sum.Replays+s.Replays
		if s.Interrupted {
			m.Gaps = append(m.Gaps, fmt.Sprintf("the exploration in %s stopped early, after %d runs", s.Path, s.Runs))
		}
		for _, failure := range s.Errors {
			m.Gaps = append(m.Gaps, fmt.Sprintf("the exploration in %s could not finish a run: %s", s.Path, failure))
		}
		for _, find := range s.Finds {
			chosen = append(chosen, s.choose(find))
		}
	}
	missing, err := missingShards(parts)
	for _, absent := range missing {
		m.Gaps = append(m.Gaps, fmt.Sprintf("shard %s of the exploration of %s is missing", &absent, sum.Scenario))
	}
	for _, find := range earliest(chosen) {
		if _, err := os.Stat(find.Path); err != nil {
			m.Gaps = append(m.Gaps, fmt.Sprintf("the find %s has lost its file: %v", find.Name, err))
		}
		sum.Finds, m.Finds = sum.Finds+1, append(m.Finds, find)
	}
	m.Explorations = append(m.Explorations, sum)
	return err
}

func (s SavedExploration) choose(find Find) Chosen {
	path := s.pathOf(find)
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	replay := []string{"vrepro", "run", path, "--arm", "reproduce", "--seed", fmt.Sprint(find.Seed)}
	return Chosen{s.Scenario, find, path, shell.Join(append(replay, s.ReplayFlags()...)...)}
}

// earliest keeps the first find of each signature, which is the one that an unsharded exploration shrinks.
func earliest(all []Chosen) (kept []Chosen) {
	slices.SortStableFunc(all, func(a, b Chosen) int { return cmp.Compare(a.FirstRun, b.FirstRun) })
	for _, find := range all {
		if i := slices.IndexFunc(kept, func(other Chosen) bool { return other.Signature == find.Signature }); i >= 0 {
			kept[i].Count += find.Count
		} else {
			kept = append(kept, find)
		}
	}
	return kept
}
