package evidence

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Stars stands in for a credential.
const Stars = "***"

// How many bytes of a text are kept.
const (
	maxText  = 8 << 10 // an error, a result, a console line, a URL or a text node
	maxValue = 2 << 10 // an attribute, a header or a name
)

var credentialHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)authorization|cookie|token|secret|passw|credential|session|signature|jwt|[cx]srf|api-?key|[-_]key$|(^|[-_])auth(entication)?($|[-_])`)
})

// credentialField finds credentials by their name, in JSON and in a query or a form. A login's
// answer holds a token that nothing has named as a secret yet.
var credentialField = sync.OnceValue(func() *regexp.Regexp {
	const name = `[\w-]*(?:token|secret|password|passwd|api[-_]?key)`
	return regexp.MustCompile(`(?i)("` + name + `"\s*:\s*")(?:[^"\\]|\\.)+|((?:^|[?&#])` + name + `=)[^&#\s"]+`)
})

var urlPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://[^/:@\s"]*:)[^/@\s"]+@`) })

// HideCredentials masks what is a credential by its name or its place, whatever its value.
func HideCredentials(s string) string {
	if strings.Contains(s, "@") {
		s = urlPassword().ReplaceAllString(s, "${1}"+Stars+"@")
	}
	if !strings.ContainsAny(s, `="`) {
		return s
	}
	return credentialField().ReplaceAllString(s, "${1}${2}"+Stars)
}

// masker hides secrets. It masks before it shortens, as half a secret would not be found.
type masker func(string) string

func (m masker) text(s string, limit int) string {
	if s == "" {
		return s
	}
	return cut(m(s), limit)
}

func (m masker) payload(s string, limit int) string {
	return cut(HideCredentials(m.text(s, limit)), limit)
}

func (m masker) step(s Step) Step {
	for _, field := range []*string{&s.Test, &s.Action.Selector, &s.Action.Text, &s.Missing} {
		*field = m.text(*field, maxText)
	}
	for _, field := range []*string{&s.Action.Value, &s.Error, &s.URL, &s.Result} {
		*field = m.payload(*field, maxText)
	}
	if t := s.Target; t != nil {
		s.Target = &Target{m.text(t.Selector, maxValue), t.Matches, m.element(t.Element), m.text(t.Problem, maxValue), m.element(t.CoveredBy)}
	}
	return s
}

func (m masker) element(e *Element) *Element {
	if e == nil {
		return nil
	}
	return &Element{m.text(e.Selector, 300), m.text(e.Text, 120), e.Box}
}

func (m masker) request(r Request) Request {
	r.Test, r.URL = m.text(r.Test, maxText), m.payload(r.URL, maxText)
	r.StatusText, r.Error = m.text(r.StatusText, maxValue), m.text(r.Error, maxValue)
	r.RequestHeaders, r.ResponseHeaders = m.headers(r.RequestHeaders), m.headers(r.ResponseHeaders)
	r.RequestBody, r.ResponseBody = m.payload(r.RequestBody, MaxBody), m.payload(r.ResponseBody, MaxBody)
	return r
}

func (m masker) headers(headers map[string]string) map[string]string {
	masked := make(map[string]string, len(headers))
	for name, value := range headers {
		name = strings.ToLower(name)
		if credentialHeader().MatchString(name) && !strings.HasPrefix(name, "access-control-") {
			value = Stars
		}
		masked[name] = m.payload(value, maxValue)
	}
	return masked
}

// Masked returns a copy of the DOM within its limits, without passwords or what mask hides.
func (d DOM) Masked(mask func(string) string) DOM {
	m := masker(mask)
	d.URL, d.Title = m.payload(d.URL, maxText), m.text(d.Title, maxValue)
	d.Omitted += max(len(d.Nodes)-MaxNodes, 0)
	d.Nodes = slices.Clone(d.Nodes[:min(len(d.Nodes), MaxNodes)])
	for i := range d.Nodes {
		n := &d.Nodes[i]
		password := isPassword(*n)
		n.Text, n.Value, n.Attrs = m.text(n.Text, maxText), m.text(n.Value, maxValue), slices.Clone(n.Attrs)
		if password && n.Value != "" {
			n.Value = Stars
		}
		for j, a := range n.Attrs {
			if password && a.Value != "" && (a.Name == "value" || a.Name == "text") {
				a.Value = Stars
			}
			if n.Attrs[j].Value = m.text(a.Value, maxValue); a.Name == "href" || a.Name == "src" || a.Name == "action" {
				n.Attrs[j].Value = HideCredentials(n.Attrs[j].Value)
			}
		}
	}
	return d
}

// isPassword knows the web's attribute and Android's.
func isPassword(n Node) bool {
	kind, _ := n.Attr("type")
	flag, _ := n.Attr("password")
	return strings.EqualFold(kind, "password") || flag == "true"
}

// Masked returns a copy of the tree within its limits, without what mask hides.
func (a ARIA) Masked(mask func(string) string) ARIA {
	m := masker(mask)
	a.Omitted += max(len(a.Nodes)-MaxNodes, 0)
	a.Nodes = slices.Clone(a.Nodes[:min(len(a.Nodes), MaxNodes)])
	for i := range a.Nodes {
		n := &a.Nodes[i]
		n.Name, n.Value = m.text(n.Name, maxValue), m.text(n.Value, maxValue)
		if n.Node >= MaxNodes {
			n.Node = -1
		}
	}
	return a
}
