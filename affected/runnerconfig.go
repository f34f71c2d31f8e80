package affected

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"warden/internal/source"
	"warden/internal/text"
)

const maxRunnerConfigSize = 1 << 20

var quotedPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`["'](?:<rootDir>/)?([^"'*\s]*[./][^"'*\s]+)["']`)
})

// namedBy returns the files that runner configs name by path, and do not import: Detox's Jest
// config, and that one's setup files. The runner loads them under every flow.
func (s *survey) namedBy(configs []string) (named []string) {
	for todo := slices.Clone(configs); len(todo) > 0; todo = todo[1:] {
		content, _ := text.ReadFile(todo[0], maxRunnerConfigSize) // one that cannot be read names nothing
		for _, match := range quotedPath().FindAllSubmatch(content, -1) {
			// Jest's rootDir is the config's folder or, as Detox sets it up, the one above.
			for _, from := range []string{".", ".."} {
				path := filepath.Join(filepath.Dir(todo[0]), from, string(match[1]))
				isConfig := strings.Contains(filepath.Base(path), "config") && s.tree.Stat(path).IsFile() && !strings.HasPrefix(filepath.Base(path), "tsconfig")
				isScript := source.IsScript(path) && s.tree.Stat(path).IsFile() || s.hasVariant(path)
				if !isConfig && !isScript || s.set.Files[path] {
					continue
				}
				if !slices.Contains(named, path) {
					if named = append(named, path); isConfig {
						todo = append(todo, path)
					}
				}
				break
			}
		}
	}
	return named
}
