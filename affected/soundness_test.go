package affected

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dop251/goja"
	"github.com/evanw/esbuild/pkg/api"

	"warden/config"
	"warden/internal/git"
	"warden/internal/wardentest"
	"warden/internal/work"
)

var (
	mutations = flag.Int("mutations", 200, "how many mutations TestSymbolPrecisionMissesNothing makes")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of its first program")
)

const mutationsPerProgram = 25

// TestSymbolPrecisionMissesNothing runs every entry of a generated program before and after
// a mutation. An entry whose result or effects differ must be selected.
func TestSymbolPrecisionMissesNothing(t *testing.T) {
	var changed, selected, reaching int
	for seed := range uint64(*mutations / mutationsPerProgram) {
		rng := rand.New(rand.NewPCG(*firstSeed+seed, 2))
		base := generate(rng)
		before := base.render()
		results := execute(t, before)
		for strings.Count(fmt.Sprint(results), "threw") > 1 {
			base = generate(rng)
			before = base.render()
			results = execute(t, before)
		}
		repo := newProgramRepo(t, before)
		for range mutationsPerProgram {
			after := before
			for maps.Equal(after, before) {
				after = base.mutated(rng).render()
			}
			bySymbol, byFile := repo.selectFor(t, after)
			selected, reaching = selected+len(bySymbol), reaching+len(byFile)
			for entry, result := range execute(t, after) {
				if result == results[entry] {
					continue
				}
				if changed++; !slices.Contains(bySymbol, entry) {
					t.Fatalf("seed %d: %s went from %s to %s, but only %v were selected\n%s", *firstSeed+seed, entry, results[entry], result, bySymbol, describe(before, after))
				}
			}
		}
	}
	t.Logf("%d mutations: %d entries changed; %d were selected by symbol and %d by file", *mutations, changed, selected, reaching)
	if changed == 0 || selected >= reaching {
		t.Error("the test shows nothing unless results change and symbol precision skips some entries")
	}
}

func describe(before, after map[string]string) string {
	var b strings.Builder
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if fmt.Fprintf(&b, "-- %s --\n%s", name, before[name]); after[name] != before[name] {
			fmt.Fprintf(&b, "-- %s, CHANGED to --\n%s", name, after[name])
		}
	}
	return b.String()
}

// loader runs modules as Metro does: once each, in the order of their imports, with live bindings.
const loader = `(modules, entry) => {
  const log = globalThis.log = [], loaded = {};
  const require = (specifier) => {
    const name = ["src/" + specifier.slice(2) + ".ios.ts", "src/" + specifier.slice(2) + ".ts"].find((name) => modules[name]);
    if (!loaded[name]) modules[name](loaded[name] = { exports: {} }, require);
    return loaded[name].exports;
  };
  try { const run = require("./" + entry).default; return JSON.stringify([run(), run(), log]); } catch (error) { return "threw"; }
}`

var compiled work.Memo[string, *goja.Program]

func execute(t *testing.T, files map[string]string) map[string]string {
	t.Helper()
	results := map[string]string{}
	for i := range entries {
		vm := goja.New()
		vm.SetMaxCallStackSize(200)
		modules := vm.NewObject()
		for name, text := range files {
			module, _ := vm.RunProgram(compiled.Get(text, func() *goja.Program {
				result := api.Transform(text, api.TransformOptions{Loader: api.LoaderTS, Format: api.FormatCommonJS, Target: api.ES2020})
				if len(result.Errors) > 0 {
					t.Fatalf("%s\n%s", result.Errors[0].Text, text)
				}
				return goja.MustCompile("", "(module, require) => {"+string(result.Code)+"}", true)
			}))
			_ = modules.Set(name, module)
		}
		start, _ := vm.RunProgram(compiled.Get(loader, func() *goja.Program { return goja.MustCompile("", loader, true) }))
		run, _ := goja.AssertFunction(start)
		entry := fmt.Sprint("m", libraries+i)
		results[entry] = "threw" // a stack overflow cannot be caught
		if result, err := run(nil, modules, vm.ToValue(entry)); err == nil {
			results[entry] = result.String()
		}
	}
	return results
}

// A programRepo holds a program at its base commit, with one flow for each entry.
type programRepo struct {
	opts         Options
	base, onDisk map[string]string
	objects      map[string]string
}

func newProgramRepo(t *testing.T, program map[string]string) *programRepo {
	files, rules := maps.Clone(program), []string{}
	for i := libraries; i < libraries+entries; i++ {
		files[fmt.Sprintf("flows/m%d.yaml", i)] = ""
		rules = append(rules, fmt.Sprintf(`"m%d": {"entries": ["src/m%[1]d.ts"]}`, i))
	}
	files["warden.config.json"] = `{"e2e": {"m": {"platform": "ios", "flows": {` + strings.Join(rules, ",") + `}}}}`
	dir := wardentest.Repo(t, files)
	cfg, err := config.Load(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	r := &programRepo{opts: Options{Config: cfg, Suite: cfg.Suites["m"], CacheDir: t.TempDir()}, base: program, onDisk: program, objects: map[string]string{}}
	for line := range strings.Lines(wardentest.Git(t, dir, "ls-tree", "-r", "HEAD")) {
		fields := strings.Fields(line)
		r.objects[fields[3]] = fields[2]
	}
	return r
}

func (r *programRepo) selectFor(t *testing.T, program map[string]string) (bySymbol, byFile []string) {
	dir := r.opts.Config.Dir
	for name := range r.onDisk {
		if _, kept := program[name]; !kept {
			os.Remove(filepath.Join(dir, name))
		}
	}
	wardentest.WriteFiles(t, dir, program)
	r.onDisk = program
	all := maps.Clone(r.base)
	maps.Copy(all, program)
	var changes []git.Change
	for _, name := range slices.Sorted(maps.Keys(all)) {
		change := git.Change{Path: filepath.Join(dir, name)}
		if id := r.objects[name]; id != "" {
			change.Before = []git.Object{{Repo: git.Repo(dir), ID: id}}
		}
		if program[name] != r.base[name] {
			changes = append(changes, change)
		}
	}
	ids := func(precision string) (ids []string) {
		q := newQuery(r.opts)
		q.Precision, q.given = precision, changes
		selection, err := q.run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, flow := range selection.Platforms["ios"].Flows {
			ids = append(ids, flow.ID)
		}
		return ids
	}
	return ids("symbol"), ids("file")
}
