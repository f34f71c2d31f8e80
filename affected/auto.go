package affected

import (
	"context"
	"path/filepath"
	"slices"

	"warden/config"
	"warden/importgraph"
	"warden/internal/git"
	"warden/internal/glob"
	"warden/internal/infer"
	"warden/internal/source"
	"warden/internal/work"
)

// inference is what the flows' ids and links say of their entries. Slices are indexed as survey.plans is.
type inference struct {
	reader   *infer.Reader
	wanted   []bool
	evidence []infer.Evidence
	apps     map[string]*infer.App
	guesses  map[string][]guess // by platform
	// earlier holds the base versions of changed files that have been read.
	earlier map[git.Object]string
}

// A guess is the inference for one flow on one platform.
type guess struct {
	*infer.Result // nil when none was made
	// doubt says why the result does not map the flow.
	doubt string
	// entries are those that count, with their layouts.
	entries []string
}

// inferEntries gathers the evidence of the flows that ask for it. It is matched when a platform's graph is walked.
func (s *survey) inferEntries(ctx context.Context) error {
	if !s.infersScreens() && !slices.ContainsFunc(s.plans, func(p *plan) bool { return p.auto }) {
		return nil
	}
	return s.gatherEvidence(ctx, func(p *plan) bool { return p.auto })
}

func (s *survey) gatherEvidence(ctx context.Context, wanted func(*plan) bool) error {
	in := &inference{
		reader: infer.Open(s.CacheDir, s.root), wanted: make([]bool, len(s.plans)), evidence: make([]infer.Evidence, len(s.plans)),
		apps: map[string]*infer.App{}, guesses: map[string][]guess{}, earlier: map[git.Object]string{},
	}
	var scripts []string
	for i, p := range s.plans {
		if in.wanted[i] = wanted(p); in.wanted[i] && source.IsScript(p.Path) {
			scripts = append(scripts, p.Path)
		}
	}
	graph, err := s.project.Walk(ctx, importgraph.Node, scripts)
	if err != nil {
		return err
	}
	tests := in.reader.Tests(graph)
	var web *infer.WebFlows
	if s.web != nil {
		web = infer.NewWebFlows(s.web.ModulesDir, s.web.Hooks)
	}
	work.Each(len(s.plans), func(i int) {
		switch path := s.plans[i].Path; {
		case !in.wanted[i] || ctx.Err() != nil:
		case source.IsScript(path):
			in.evidence[i] = tests.Evidence(path)
		case web != nil && filepath.Ext(path) == ".json":
			in.evidence[i] = web.Evidence(path)
		case filepath.Ext(path) == ".yaml" || filepath.Ext(path) == ".yml":
			in.evidence[i] = in.reader.Maestro(path, s.set.Includes)
		}
	})
	s.inference = in
	return ctx.Err()
}

// inferOn matches the evidence on one platform. It returns the whole app's graph, with the inferred entries in it.
func (s *survey) inferOn(ctx context.Context, platform string) (*importgraph.Graph, error) {
	in := s.inference
	defer in.reader.Save()
	graph, err := s.shipped(ctx, platform)
	if err != nil {
		return nil, err
	}
	app, err := in.reader.App(ctx, s.describeApp(graph, platform))
	if err != nil {
		return nil, err
	}
	guesses := make([]guess, len(s.plans))
	work.Each(len(guesses), func(i int) {
		if in.wanted[i] && s.plans[i].runsOn(platform) {
			guesses[i] = s.guess(app, in.evidence[i])
		}
	})
	layouts := map[string][]string{}
	var all []string
	for i, p := range s.plans {
		// A flow in doubt that runs anyway must not seem to cover files for the others.
		if g := &guesses[i]; g.Result != nil && (g.doubt == "" || p.standsAlone()) {
			g.entries = s.withLayoutsUnder(app.RouterRoot, slices.Clone(g.Entries), layouts)
			all = append(all, g.entries...)
		}
	}
	in.apps[platform], in.guesses[platform] = app, guesses
	slices.Sort(all)
	return graph, graph.AddEntries(ctx, slices.Compact(all))
}

func (s *survey) guess(app *infer.App, evidence infer.Evidence) guess {
	g := guess{Result: app.Infer(evidence.Clues)}
	if g.doubt = g.Doubt(); evidence.Unread != "" {
		g.doubt = s.rel(evidence.Unread) + " " + evidence.Problem
	}
	return g
}

func (s *survey) describeApp(graph *importgraph.Graph, platform string) infer.Options {
	opts := infer.Options{Graph: graph, Platform: platform, RouterRoot: s.routerRoot(graph)}
	opts.Skip = func(path string) bool {
		// The router bundles every file under its root, but shows neither tests nor another platform's routes.
		return s.set.Files[path] || opts.RouterRoot != "" && glob.Within(opts.RouterRoot, path) && (infer.IsTest(path) || namedForAnother(path, platform))
	}
	for _, entry := range append(s.project.AppEntries(), s.abs("index")) {
		if _, _, standsForOthers := source.SplitAppEntry(entry); !standsForOthers && graph.Entries[entry] != nil {
			for _, file := range graph.Entries[entry].Files {
				opts.Roots = append(opts.Roots, file.Path)
			}
		}
	}
	return opts
}

// routerRoot returns the suite's, else an app's src/app or app if that holds routes, else "".
func (s *survey) routerRoot(graph *importgraph.Graph) string {
	if s.Suite.RouterRoot != "" {
		return s.abs(s.Suite.RouterRoot)
	}
	startsRouter := func(path string) bool {
		_, specifier, ok := source.SplitAppEntry(path)
		return ok && specifier != "expo/AppEntry"
	}
	routed := slices.ContainsFunc(s.project.AppEntries(), startsRouter) || slices.ContainsFunc(graph.Files, func(file *importgraph.File) bool {
		return slices.ContainsFunc(file.Imports, func(imp importgraph.Import) bool { return imp.Specifier == "expo-router/entry" })
	})
	for _, app := range s.apps {
		for _, folder := range []string{"src/app", "app"} {
			if root := filepath.Join(app, folder); s.tree.Stat(root).IsFolder() && (routed || s.hasVariant(root+"/_layout")) {
				return root
			}
		}
	}
	return ""
}

// standsAlone reports whether the flow's written rules map it with no help. One that says "auto" itself relies on that.
func (p *plan) standsAlone() bool {
	return p.mapped && !slices.ContainsFunc(p.coverage, func(c coverage) bool { return slices.Contains(c.Entries, config.Auto) })
}

func (s *survey) guessOn(platform string, plan int) guess {
	if s.inference == nil || !s.plans[plan].auto {
		return guess{}
	}
	return s.inference.guesses[platform][plan]
}

// entriesOn returns a plan's written and inferred entries.
func (s *survey) entriesOn(platform string, plan int) []string {
	if inferred := s.guessOn(platform, plan).entries; inferred != nil {
		return slices.Concat(s.plans[plan].entries, inferred)
	}
	return s.plans[plan].entries
}

// idleFrame marks the app's root and navigators, unless a flow imports them. They are in the graph only for inference,
// and what they write, such as a navigation ref, would tie every screen to every flow. It is nil when that cannot happen.
func (s *survey) idleFrame(platform string) []bool {
	if s.inference == nil || !s.bySymbol() {
		return nil
	}
	files, reached := s.graphs[platform].Files, s.reached(platform)
	idle := make([]bool, len(files))
	for i, file := range files {
		idle[i] = s.inference.apps[platform].InFrame(file.Path) && !reached[file.Path]
	}
	return idle
}

// unmapped returns the reason to run a flow whatever changed, if it has one. A flow that asks for
// inference is never skipped for the want of it, or an edit to its ids would switch it off unseen.
func (s *survey) unmapped(platform string, plan int) (Reason, bool) {
	p, g := s.plans[plan], s.guessOn(platform, plan)
	if g.Result == nil {
		return Reason{Kind: "unmapped"}, !p.mapped && s.Suite.Unmapped != "skip"
	}
	return Reason{Kind: "unmapped", Detail: "its entries cannot be inferred: " + g.doubt}, g.doubt != "" && !p.standsAlone()
}
