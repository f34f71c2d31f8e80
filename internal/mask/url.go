package mask

import (
	"net/url"
	"strings"
)

// InURLs returns the passwords and tokens of every URL in text, such as the value of an override.
func InURLs(text string) (secrets []string) {
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n,\"'[]{}", r) }) {
		if strings.Contains(word, "://") {
			secrets = append(secrets, InURL(word)...)
		}
	}
	return secrets
}

// InURL returns the password and tokens of one URL. It works on the text, as a URL that cannot be parsed has a token all the same.
func InURL(written string) (secrets []string) {
	add := func(value string) {
		plain, _ := url.PathUnescape(value) // else it has one spelling only
		secrets = append(secrets, value, plain)
	}
	address, query, _ := strings.Cut(written, "?")
	if at := strings.LastIndex(address, "@"); at >= 0 {
		_, user, _ := strings.Cut(address[:at], "://")
		if _, password, found := strings.Cut(user, ":"); found {
			user = password
		}
		add(user)
	}
	for parameter := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(parameter, "=")
		if name = strings.ToUpper(name); LooksSecret(name) || strings.HasSuffix(name, "KEY") || strings.Contains(name, "AUTH") {
			add(value)
		}
	}
	return secrets
}
