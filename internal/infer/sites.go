package infer

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"warden/internal/infer/script"
	"warden/internal/source"
)

// linked is cached for a file whose testIDs or screens come from other files. For any
// other, the cache holds the line and template of each testID, which is all that a run needs.
const (
	linked    = "linked"
	separator = "\x02" // in no template that is filled in
)

// mayHaveMarks saves parsing the many files that have no testID and register no screen.
func mayHaveMarks(text []byte) bool {
	return slices.ContainsFunc([]string{
		"estID", "estId", "estid", "est-id", "est_id", "ESTID", "EST_ID", "testProps",
		".Screen", "<Screen", "<Route", "screen:", "screens:", "omponent:", "element:", "Navigator(", "registerComponent",
	}, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

func summarise(path string, text []byte) string {
	if !mayHaveMarks(text) {
		return ""
	}
	u, needsOthers := newUnit(path, script.Parse(text)), false
	alone := &linker{imported: func(string, string) string {
		needsOthers = true
		return ""
	}}
	var fields []string
	for _, site := range alone.sitesIn(u) {
		fields = append(fields, strconv.Itoa(site.Line), site.Template)
	}
	if needsOthers || slices.ContainsFunc(u.Marks, func(mark script.Mark) bool { return mark.Kind == script.Screen }) {
		return linked
	}
	return strings.Join(fields, separator)
}

// marksOf returns the testIDs of a file of the app, and the screens that it registers.
func (r *Reader) marksOf(path string, l *linker) (sites []*Site, screens []string, isLinked bool) {
	// The graph has warned of a file that cannot be read, and counts every change for it.
	facts, _ := cached(r.testIDs, path, source.MaxSize, func(text []byte) string { return summarise(path, text) })
	if facts == linked {
		return l.sitesIn(l.unit(path)), l.screensIn(l.unit(path)), true
	}
	for facts != "" {
		var line string
		site := &Site{Place: Place{File: path}}
		line, facts, _ = strings.Cut(facts, separator)
		site.Template, facts, _ = strings.Cut(facts, separator)
		site.Line, _ = strconv.Atoi(line)
		sites = append(sites, site)
	}
	return sites, nil, false
}

func (l *linker) sitesIn(u *unit) (sites []*Site) {
	e, seen := &evaluator{linker: l}, map[string]bool{}
	for m := range u.Marks {
		if u.Marks[m].Kind != script.TestID {
			continue
		}
		for _, v := range e.mark(u, &u.Marks[m]) {
			// A suffix such as -${index} says nothing alone, but its prefix does.
			suffix, handed := strings.CutPrefix(v.text, script.Handed)
			if !seen[v.text] && (says(v.text) || handed && strings.Trim(opaque(suffix), script.Any) != "") {
				seen[v.text], sites = true, append(sites, &Site{Place: Place{u.path, u.Marks[m].Line}, Template: v.text, Constants: e.consulted})
			}
		}
	}
	return sites
}

// screensIn returns the other files whose components a file registers with a navigator.
func (l *linker) screensIn(u *unit) (screens []string) {
	var follow func(use int, direct bool)
	follow = func(index int, direct bool) {
		use := &u.Uses[index]
		switch loads := use.Root == "require" || use.Root == "import"; {
		case !loads && !namesComponent(use):
		case use.Origin == script.FromImport:
			if path := l.componentFile(u, index); path != "" && source.IsScript(path) {
				screens = append(screens, path)
			}
		case use.Origin == script.FromDef && direct && !u.Defs[use.Index].Function: // const Cart = lazy(() => import("./cart"))
			for _, inner := range u.usesIn[use.Index+1] {
				follow(inner, false)
			}
		}
	}
	for _, mark := range u.Marks {
		for _, value := range mark.Values {
			if _, use, _ := script.CutRef(value); mark.Kind == script.Screen {
				follow(use, true)
			}
		}
	}
	return screens
}

func namesComponent(use *script.Use) bool {
	name := use.Root
	if len(use.Names) > 0 {
		name = use.Names[len(use.Names)-1]
	}
	return name != "" && name[0] >= 'A' && name[0] <= 'Z' && (len(name) == 1 || name != strings.ToUpper(name))
}

// componentFile returns the file that declares an imported component, past any index file that only passes
// it on. It returns "" for a string: navigate("Home", { screen: Routes.Cart }) registers nothing.
func (l *linker) componentFile(u *unit, use int) string {
	imp := u.Imports[u.Uses[use].Index]
	if imp.Name == "default" && len(u.Uses[use].Names) == 0 { // its file is the screen, and need not be parsed
		return l.imported(u.path, imp.Specifier)
	}
	meaning := l.meaning(u, use)
	if len(meaning.last) == 0 {
		return ""
	}
	d := meaning.last[0]
	if values := d.get().Values; len(values) == 1 && !d.get().Function && script.Literal(values[0]) == values[0] && !strings.Contains(values[0], script.Any) {
		return ""
	}
	return d.path
}
