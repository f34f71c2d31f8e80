package affected

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"warden/importgraph"
	"warden/internal/glob"
	"warden/internal/source"
	"warden/internal/tree"
)

const anyScript = "{js,cjs,mjs,ts,cts,mts}"

// What runAllDefaults counts, at the root of the repository and of the app.
var (
	dependencyFiles = []string{
		"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb", "Gemfile.lock",
		"patches/", ".yarn/patches/", ".env*",
	}
	buildConfigs = []string{
		"app.json", "{app,metro,babel}.config.*", "react-native.config." + anyScript, ".babelrc*",
	}
	runnerConfigs = []string{
		".detoxrc*", "detox.config.*", "playwright.config.*", "playwright.*.config.*", "wdio*.conf.*", ".maestro/config.{yaml,yml}",
	}
)

var appMarkers = []string{"app.json", "app.config.js", "app.config.ts", "metro.config.js", "metro.config.cjs", "metro.config.ts"}

// findApps returns the folders that may be the root of the app, innermost first: those that
// the config names, and each above the app's sources that holds a package or an app.
func (s *survey) findApps() []string {
	apps := []string{s.Config.Dir}
	if s.inRepo {
		apps = append(apps, s.root)
	}
	for _, project := range s.Config.Projects {
		if s.Suite.Project == "" || s.Suite.Project == project.Name {
			apps = append(apps, s.abs(project.Root))
		}
	}
	sources, others := []string{s.Suite.RouterRoot, filepath.Dir(s.Suite.Tsconfig)}, []string{s.Suite.FlowsDir}
	for _, rule := range s.Suite.Flows {
		sources, others = append(sources, rule.Entries...), append(others, rule.Paths...)
	}
	for _, rule := range s.Suite.Fragments {
		sources = append(sources, rule.Entries...)
	}
	if s.Suite.Shell != nil {
		sources = append(sources, s.Suite.Shell.Entries...)
	}
	seen := map[string]bool{}
	collect := func(patterns, markers []string) {
		for _, base := range glob.Paths(s.Config.Dir, patterns...).Bases() {
			for _, dir := range s.tree.Up(base) {
				if !seen[dir] && slices.ContainsFunc(markers, s.tree.Dir(dir).Has) {
					apps = append(apps, s.tree.Dir(dir).Path)
				}
				seen[dir] = true
			}
		}
	}
	collect(sources, append([]string{"package.json", "tsconfig.json", "babel.config.js"}, appMarkers...))
	collect(others, appMarkers)
	slices.Sort(apps)
	slices.Reverse(apps)
	return slices.Compact(apps)
}

// A runAllRule selects every flow of its platforms, or of any platform when it names none.
type runAllRule struct {
	files     glob.Set
	platforms []string
	detail    string
	native    bool // the rule is an app's ios or android folder
}

func (r runAllRule) appliesTo(platform string) bool {
	return len(r.platforms) == 0 || slices.Contains(r.platforms, platform)
}

func (s *survey) findRunAll(ctx context.Context) error {
	s.runAll = []runAllRule{{files: glob.Files(s.Config.Files...), detail: "warden's config"}}
	for _, rule := range s.Suite.RunAll {
		s.runAll = append(s.runAll, runAllRule{files: glob.Paths(s.Config.Dir, rule.Path), platforms: rule.Platforms})
	}
	if !s.Suite.RunAllDefaults {
		return nil
	}
	var scripts []string // configs that are programs, and so depend on what they import
	var runners []string // the runner's configs, which also name files
	testsAreScripts := slices.ContainsFunc(s.plans, func(p *plan) bool { return source.IsScript(p.Path) })
	addConfigs := func(dir, detail string, patterns ...string) {
		set := glob.Paths(dir, patterns...)
		s.runAll = append(s.runAll, runAllRule{files: set, detail: detail})
		for _, name := range s.tree.Dir(dir).Names() {
			path := filepath.Join(dir, name)
			if source.IsScript(name) && set.Match(path) {
				scripts = append(scripts, path)
			}
			if detail == "runner config" && testsAreScripts && set.Match(path) {
				runners = append(runners, path)
			}
		}
	}
	for _, app := range s.apps {
		s.runAll = append(s.runAll,
			runAllRule{files: glob.Paths(app, dependencyFiles...), detail: "dependencies or environment"},
			runAllRule{files: glob.Paths(app, "ios/"), platforms: []string{"ios"}, detail: "native project", native: true},
			runAllRule{files: glob.Paths(app, "android/"), platforms: []string{"android"}, detail: "native project", native: true})
		addConfigs(app, "build config", buildConfigs...)
		addConfigs(app, "runner config", runnerConfigs...)
	}
	flowsDir := s.abs(s.Suite.FlowsDir)
	addConfigs(flowsDir, "runner config", "config.{yaml,yml}")
	for _, dir := range s.tree.Up(flowsDir) {
		if slices.Contains(s.apps, dir) {
			break
		}
		// Away from the app's root, a Jest config is Detox's and not that of the unit tests.
		addConfigs(dir, "runner config", append([]string{"jest.config.*"}, runnerConfigs...)...)
	}
	for _, platform := range allPlatforms {
		files := s.runnerFiles(platform)
		s.runAll = append(s.runAll, runAllRule{files: glob.Files(files...), platforms: []string{platform}, detail: "runner config"})
		if slices.Contains(s.Platforms, platform) {
			scripts = append(scripts, files...)
		}
	}
	graph, err := s.project.Walk(ctx, importgraph.Node, append(scripts, s.namedBy(runners)...))
	if err != nil {
		return err
	}
	var imported []string
	for _, file := range graph.Files {
		imported = append(imported, file.Path)
	}
	s.runAll = append(s.runAll, runAllRule{files: glob.Files(imported...), detail: "imported by a build or runner config"})
	return nil
}

// runnerFiles returns the suite's env files and the config that the runner's argv names.
func (s *survey) runnerFiles(platform string) (files []string) {
	run := s.Suite.RunOn(platform)
	dir := s.Config.Dir
	if project, err := s.Config.Project(run.Project); err == nil && run.Project != "" {
		dir = s.abs(project.Root)
	}
	for _, file := range run.EnvFile {
		files = append(files, s.abs(file))
	}
	for i, arg := range run.Runner {
		flag, file, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(run.Runner) {
			file = run.Runner[i+1]
		}
		if slices.Contains([]string{"--config", "--config-path", "-c", "-C"}, flag) && s.tree.Stat(tree.Abs(dir, file)).IsFile() {
			files = append(files, tree.Abs(dir, file))
		}
	}
	return files
}

// nativeModule returns the package whose ios or android folder holds path, and that
// platform. Its JavaScript calls that code without importing it.
func (s *survey) nativeModule(path string) (dir, platform string) {
	for _, folder := range s.tree.Up(filepath.Dir(path)) {
		name, parent := filepath.Base(folder), filepath.Dir(folder)
		if name != "ios" && name != "android" {
			continue
		}
		if d := s.tree.Dir(parent); slices.Contains(s.apps, parent) || d.Has("package.json") || d.Has("expo-module.config.json") {
			return parent, name
		}
	}
	return "", ""
}
