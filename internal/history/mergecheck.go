package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

func shardOf(leg Leg) *Shard {
	if leg.Warden == nil {
		return nil
	}
	return leg.Warden.Shard
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// checkLegs refuses legs that would count a run twice, or pass for a whole selection while part of it is missing.
func checkLegs(legs []Leg) error {
	seen, splits := map[string]bool{}, map[string][]Leg{}
	for _, leg := range legs {
		if !ValidID(leg.ID) {
			return fmt.Errorf("a merged run names the run %.60q, which is not an id", leg.ID)
		}
		if seen[leg.ID] {
			return fmt.Errorf("run %s is given twice, alone or inside a merged run; give it once", leg.ID)
		}
		if seen[leg.ID] = true; shardOf(leg) != nil {
			name := leg.Warden.Suite + " on " + cmp.Or(leg.Warden.Platform, leg.Variants[platformKey])
			splits[name] = append(splits[name], leg)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(splits)) {
		if err := checkSplit(name, splits[name]); err != nil && !wholeByVariants(name, splits[name]) {
			return err
		}
	}
	return nil
}

// wholeByVariants reports whether the shards are several whole splits, told apart by their variants.
func wholeByVariants(name string, shards []Leg) bool {
	splits := map[string][]Leg{}
	for _, leg := range shards {
		splits[variantKey(leg.Variants)] = append(splits[variantKey(leg.Variants)], leg)
	}
	for _, split := range splits {
		if checkSplit(name, split) != nil {
			return false
		}
	}
	return true
}

func variantKey(variants map[string]string) string { return fmt.Sprintf("%q", variants) }

func checkSplit(name string, shards []Leg) error {
	first, byIndex := shards[0], map[int]string{}
	want := shardOf(first)
	for _, leg := range shards {
		switch shard := shardOf(leg); {
		case shard.Index < 1 || shard.Index > shard.Count:
			return fmt.Errorf("run %s says it is shard %s, which cannot be", leg.ID, shard)
		case shard.Count != want.Count:
			return fmt.Errorf("%s: run %s is shard %s, but run %s is shard %s\n  give every shard the same n in --shard i/n", name, first.ID, want, leg.ID, shard)
		case shard.Selection != want.Selection:
			return fmt.Errorf("%s: shards %s (run %s) and %s (run %s) split different selections, so a flow may have run in neither\n"+
				"  run every shard on the same commit, with the same base, filters and --timings file", name, want, first.ID, shard, leg.ID)
		case byIndex[shard.Index] != "":
			return fmt.Errorf("%s: runs %s and %s are both shard %s; leave one out", name, byIndex[shard.Index], leg.ID, shard)
		default:
			byIndex[shard.Index] = leg.ID
		}
	}
	if len(byIndex) == want.Count {
		return nil
	}
	const shown = 10
	var missing []string
	for i := 1; i <= want.Count && len(missing) < shown; i++ {
		if byIndex[i] == "" {
			missing = append(missing, Shard{Index: i, Count: want.Count}.String())
		}
	}
	if want.Count-len(byIndex) > shown {
		missing = append(missing, "…")
	}
	return fmt.Errorf("%s: missing shard %s, whose flows would count as passed\n  give the run of every shard, empty ones too", name, strings.Join(missing, ", "))
}

func commitWarnings(legs []Leg) []string {
	var commits []string
	for _, leg := range legs {
		if leg.Warden != nil && leg.Warden.Commit != "" {
			commits = union(commits, []string{ShortCommit(leg.Warden.Commit)})
		}
	}
	if len(commits) < 2 {
		return nil
	}
	return []string{"the runs are of different commits: " + firstFew(commits)}
}
