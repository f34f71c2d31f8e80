package affected

import (
	"context"

	"warden/internal/source"
)

// gaps lists the changed files that no flow reaches, leaving out those of other platforms.
func (j *judge) gaps(ctx context.Context, platform string, impacts []impact) (unreached []string, notes map[string]string, err error) {
	unreached, notes = []string{}, map[string]string{}
	for c, change := range j.changes.list {
		switch {
		case impacts[c].reached || j.set.Files[change.Path]:
			continue
		case impacts[c].hidden != "":
			notes[change.name] = impacts[c].hidden
		default:
			if foreign, err := j.isForeign(ctx, platform, c); err != nil {
				return nil, nil, err
			} else if foreign {
				continue
			}
			if change.removed {
				notes[change.name] = "deleted"
			}
		}
		unreached = append(unreached, change.name)
	}
	return unreached, notes, nil
}

func namedForAnother(path, platform string) bool {
	_, suffix, _ := source.Split(path)
	return suffix != "" && suffix != platform && (suffix != "native" || platform == "web")
}

// isForeign reports whether a change belongs to another platform: by its name, its native
// folder, or the flows that reach it there.
func (j *judge) isForeign(ctx context.Context, platform string, c int) (bool, error) {
	path := j.changes.list[c].Path
	if namedForAnother(path, platform) {
		return true, nil
	}
	if _, native := j.nativeModule(path); native != "" && native != platform {
		return true, nil
	}
	for _, other := range allPlatforms {
		impacts, err := j.impactsOn(ctx, other)
		if err != nil || impacts[c].reached {
			return err == nil, err
		}
	}
	return false, nil
}
