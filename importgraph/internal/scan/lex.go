package scan

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
)

// lex finds the imports in text that need not parse, such as Flow or a file with a syntax
// error. Lexing it from start to end would not do: an apostrophe in JSX text would open a
// string and swallow real imports. So each import, export and require is lexed on its own,
// and is dropped only when all of it lies within one sure comment or string.
//
// With onlyUnreported, it returns just what esbuild passes over and Metro does not:
// require.context, an import of no names, and a specifier held in a constant.
func lex(text []byte, onlyUnreported bool) []Import {
	var imports []Import
	input := parse.NewInputBytes(bytes.Clone(text))
	inert := inertSpans(text)
	constants := sync.OnceValue(func() map[string]string { return stringConstants(text) })
	for at := 0; at < len(text); at++ {
		word := keywordAt(text, at)
		if word == "" {
			continue
		}
		input.Reset()
		input.Move(at + len(word))
		input.Skip()
		m := &matcher{lexer: js.NewLexer(input), constants: constants}
		imp, ok := m.match(word)
		for len(inert) > 0 && inert[0].end <= at {
			inert = inert[1:]
		}
		hidden := len(inert) > 0 && inert[0].start <= at && input.Offset() <= inert[0].end
		if ok && !hidden && (!onlyUnreported || imp.Kind == Context || m.noNames || m.byConstant) {
			imports = append(imports, imp)
		}
	}
	return imports
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func keywordAt(text []byte, at int) string {
	if c := text[at]; c != 'i' && c != 'e' && c != 'r' {
		return ""
	}
	if at > 0 && (isWordByte(text[at-1]) || text[at-1] == '.' && !bytes.HasSuffix(text[:at], []byte("..."))) {
		return ""
	}
	for _, word := range [...]string{"import", "export", "require"} {
		if end := at + len(word); end < len(text) && string(text[at:end]) == word && !isWordByte(text[end]) {
			return word
		}
	}
	return ""
}

type span struct{ start, end int }

// inertSpans returns the comments and strings that cannot be anything else. A quote after a
// letter, the // of a URL and the /* of a glob are more likely JSX text, and open nothing.
func inertSpans(text []byte) []span {
	var spans []span
	unclosed := false // no */ is left, so none need be looked for again
	for at := 0; at < len(text); at++ {
		before, rest, length := byte('\n'), text[at:], 0
		if at > 0 {
			before = text[at-1]
		}
		opensComment := strings.IndexByte(" \t\r\n;,(){}[=", before) >= 0
		switch c := text[at]; {
		case c == '`' && !isWordByte(before):
			at += max(quotedLength(rest)-1, 0) // holds code in its ${}, but opens no comment
		case (c == '"' || c == '\'') && !isWordByte(before):
			length = quotedLength(rest)
		case opensComment && bytes.HasPrefix(rest, []byte("//")):
			line, _, _ := bytes.Cut(rest, []byte("\n"))
			length = len(line)
		case opensComment && !unclosed && bytes.HasPrefix(rest, []byte("/*")):
			if end := bytes.Index(rest[2:], []byte("*/")); end >= 0 {
				length = end + 4
			} else {
				unclosed = true
			}
		case c == '/' && opensComment && !bytes.HasPrefix(rest, []byte("/>")):
			at += max(quotedLength(rest)-1, 0) // a regular expression, whose quotes open nothing
		}
		if length > 0 {
			spans = append(spans, span{at, at + length})
			at += length - 1
		}
	}
	return spans
}

// quotedLength returns the length of the literal that text opens with, or 0 if it is not closed.
func quotedLength(text []byte) int {
	for at := 1; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\':
			at++
		case c == text[0]:
			return at + 1
		case c == '\n' && text[0] != '`':
			return 0
		}
	}
	return 0
}

// matcher reads the tokens after one keyword.
type matcher struct {
	lexer   *js.Lexer
	kind    js.TokenType
	text    string
	noNames bool // it matched import {} from

	constants  func() map[string]string
	byConstant bool // it matched require(NAME)
}

func (m *matcher) next() string {
	for {
		kind, text := m.lexer.Next()
		switch kind {
		case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
		default:
			m.kind, m.text = kind, string(text)
			return m.text
		}
	}
}

// literal returns the value of the current token, if it is a string or a plain template.
func (m *matcher) literal() (string, bool) {
	if m.kind != js.StringToken && m.kind != js.TemplateToken || len(m.text) < 2 {
		return "", false
	}
	value := m.text[1 : len(m.text)-1]
	if unescaped, err := strconv.Unquote(`"` + value + `"`); err == nil {
		value = unescaped
	}
	return value, !strings.Contains(value, "\n")
}

func (m *matcher) match(keyword string) (Import, bool) {
	m.next()
	switch {
	case keyword == "require" && m.text == ".":
		return m.context()
	case keyword == "require":
		return m.call(Require)
	case keyword == "import" && m.text == "(":
		return m.call(Dynamic)
	case keyword == "import" && m.kind == js.StringToken:
		specifier, ok := m.literal()
		return Import{Kind: Static, Specifier: specifier}, ok
	case keyword == "export" && m.text != "*" && m.text != "{" && m.text != "default" && !js.IsIdentifier(m.kind):
		return Import{}, false
	}
	return m.clause()
}

func (m *matcher) call(kind Kind) (Import, bool) {
	if m.text != "(" {
		return Import{}, false
	}
	m.next()
	specifier, ok := m.literal()
	if name := m.text; js.IsIdentifier(m.kind) && kind != Context && m.next() == ")" {
		specifier, ok = m.constants()[name]
		m.byConstant = true
	}
	return Import{Kind: kind, Specifier: specifier}, ok
}

var stringConstant = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("\\b(?:const|let|var)\\s+([\\w$]+)\\s*(?::\\s*string\\s*)?=\\s*[\"'`]([^\"'`\\n]+)[\"'`]")
})

// stringConstants returns the names that are bound to a string, which Metro evaluates in require(NAME).
func stringConstants(text []byte) map[string]string {
	constants := map[string]string{}
	for _, match := range stringConstant().FindAllSubmatch(text, -1) {
		constants[string(match[1])] = string(match[2])
	}
	return constants
}

// importsByName reports whether text may hold require(NAME) or import(NAME).
func importsByName(text []byte) bool {
	for _, call := range [...]string{"require(", "import("} {
		for rest, found := text, true; found; {
			if _, rest, found = bytes.Cut(rest, []byte(call)); len(rest) > 0 && isWordByte(rest[0]) {
				return true
			}
		}
	}
	return false
}

// clause reads the names up to from and its string. It does not match when every name is a type.
func (m *matcher) clause() (Import, bool) {
	const maxTokens = 20_000 // keeps a long run of words from being read again for each keyword in it
	var tokens []string
	for ; len(tokens) < maxTokens; m.next() {
		if specifier, ok := m.literal(); ok && len(tokens) > 1 && tokens[len(tokens)-1] == "from" {
			names := tokens[:len(tokens)-1]
			m.noNames = slices.Equal(names, []string{"{", "}"})
			return Import{Kind: Static, Specifier: specifier}, !onlyTypes(names)
		}
		isName := js.IsIdentifierName(m.kind) && m.text != "import" && m.text != "export" || m.kind == js.StringToken
		if !isName && (len(m.text) != 1 || !strings.Contains("{},*", m.text)) {
			break
		}
		tokens = append(tokens, m.text)
	}
	return Import{}, false
}

func onlyTypes(names []string) bool {
	// The modifier is followed by a name: "type", "type, {a}" and "type as t" import a value called type.
	isType := func(words []string) bool {
		return len(words) > 1 && (words[0] == "type" || words[0] == "typeof") && words[1] != "," && words[1] != "as"
	}
	if names[0] != "{" || len(names) < 3 {
		return isType(names)
	}
	for name := range strings.SplitSeq(strings.Join(names[1:len(names)-1], " "), ",") {
		if words := strings.Fields(name); len(words) > 0 && !isType(words) {
			return false
		}
	}
	return true
}

// context reads require.context(folder, recursive, filter). An argument that is not a literal matches everything.
func (m *matcher) context() (Import, bool) {
	if m.next() != "context" {
		return Import{}, false
	}
	m.next()
	imp, ok := m.call(Context)
	if !ok || m.next() != "," {
		return imp, ok
	}
	imp.Flat = m.next() == "false"
	if m.next() != "," || !strings.HasPrefix(m.next(), "/") {
		return imp, true
	}
	if kind, text := m.lexer.RegExp(); kind == js.RegExpToken {
		end := bytes.LastIndexByte(text, '/')
		imp.Filter = string(text[1:end])
		if bytes.ContainsRune(text[end:], 'i') {
			imp.Filter = "(?i)" + imp.Filter
		}
	}
	return imp, true
}
