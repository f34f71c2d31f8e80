package affected

import (
	"context"
	"slices"

	"warden/internal/infer"
)

// Surface is what a new flow can open and look for. ${…} stands for text that is known only at run time.
type Surface struct {
	// Routes holds the file-based routes, and Links what the suite's flows open. Both are sorted.
	Routes, Links []string
	// TestIDs is by file, relative to the config's folder.
	TestIDs map[string][]string
}

// FindSurface reads the app as it ships on one platform.
func FindSurface(ctx context.Context, opts Options, platform string) (*Surface, error) {
	opts.Platforms = []string{platform}
	s, err := newQuery(opts).open(ctx, past{})
	defer s.close()
	if err == nil {
		err = s.expandEntries()
	}
	if err == nil {
		err = s.gatherEvidence(ctx, func(p *plan) bool { return p.runsOn(platform) })
	}
	if err == nil {
		_, err = s.graph(ctx, platform)
	}
	if err != nil {
		return nil, err
	}
	app := s.inference.apps[platform]
	surface := &Surface{Routes: app.Routes(), TestIDs: map[string][]string{}}
	for _, site := range app.Sites() {
		file := s.rel(site.File)
		surface.TestIDs[file] = append(surface.TestIDs[file], infer.Show(site.Template))
	}
	for _, evidence := range s.inference.evidence {
		for _, clue := range evidence.Clues {
			if clue.Link {
				surface.Links = append(surface.Links, infer.Show(clue.Template))
			}
		}
	}
	slices.Sort(surface.Links)
	surface.Links = slices.Compact(surface.Links)
	return surface, nil
}
