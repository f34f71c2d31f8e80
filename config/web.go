package config

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/tailscale/hujson"
)

// WebFlows holds the running keys of built-in web flows, named as in e2e-runner's config.
// A nil or zero field was not written, and takes the runner's default.
type WebFlows struct {
	BaseURL    string            `json:"baseUrl"`
	ModulesDir string            `json:"modulesDir"`
	Hooks      map[string][]JSON `json:"hooks"`
	Viewport   Viewport          `json:"viewport"`

	DefaultTimeout   time.Duration  `json:"defaultTimeout" ms:"true" min:"1"`
	TestTimeout      time.Duration  `json:"testTimeout" ms:"true" min:"1"`
	Retries          int            `json:"retries" min:"0"`
	RetryDelay       *time.Duration `json:"retryDelay" ms:"true"`
	ActionRetries    int            `json:"actionRetries" min:"0"`
	ActionRetryDelay *time.Duration `json:"actionRetryDelay" ms:"true"`

	FailOnNetworkError   bool     `json:"failOnNetworkError"`
	NetworkIgnoreDomains []string `json:"networkIgnoreDomains"`

	GQLEndpoint   string  `json:"gqlEndpoint"`
	GQLAuthHeader string  `json:"gqlAuthHeader"`
	GQLAuthKey    string  `json:"gqlAuthKey"`
	GQLAuthPrefix *string `json:"gqlAuthPrefix"`

	AuthToken         string          `json:"authToken"`
	AuthStorageKey    string          `json:"authStorageKey"`
	AuthLoginEndpoint string          `json:"authLoginEndpoint"`
	AuthCredentials   map[string]JSON `json:"authCredentials"`
	AuthTokenPath     string          `json:"authTokenPath"`
}

// Viewport is a page's size in CSS pixels.
type Viewport struct {
	Width  int `json:"width" min:"1"`
	Height int `json:"height" min:"1"`
}

// JSON is the text of a value whose shape the schema leaves open.
type JSON string

// MarshalJSON returns the text as it is.
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(j), nil }

func decodeJSON(at place, value hujson.Value, out *JSON) error {
	value = value.Clone()
	for inner := range value.All() {
		if asObject(inner) != nil && describe(*inner) != "an object" {
			return at.wrongType("plain data", *inner)
		}
	}
	value.Minimize()
	*out = JSON(value.Pack())
	return nil
}

// Modules returns the folder of the modules.
func (w WebFlows) Modules() string {
	if w.ModulesDir == "" {
		return "e2e/modules"
	}
	return w.ModulesDir
}

// HooksJSON returns the hooks as one object.
func (w WebFlows) HooksJSON() []byte {
	if w.Hooks == nil {
		return []byte("{}")
	}
	data, _ := json.Marshal(w.Hooks) // each value was parsed as JSON
	return data
}

// Credentials returns the token and each string of the credentials, as they are written.
func (w WebFlows) Credentials() []string {
	texts := []string{w.AuthToken}
	for _, written := range w.AuthCredentials {
		value, _ := hujson.Parse([]byte(written)) // it was packed by decodeJSON
		texts = appendStrings(texts, value)
	}
	return texts
}

func appendStrings(texts []string, value hujson.Value) []string {
	switch v := value.Value.(type) {
	case hujson.Literal:
		if v.Kind() == '"' {
			texts = append(texts, v.String())
		}
	case *hujson.Array:
		for _, element := range v.Elements {
			texts = appendStrings(texts, element)
		}
	case *hujson.Object:
		for _, m := range v.Members {
			texts = appendStrings(texts, m.Value)
		}
	}
	return texts
}

// IsCredentialKey reports whether a key's value is masked wherever the key stands.
func IsCredentialKey(key string) bool {
	return strings.EqualFold(key, "authToken") || strings.EqualFold(key, "authCredentials")
}

func isWebKey(key string) bool {
	_, is := keysOf(reflect.TypeFor[WebFlows]())[key]
	return is
}
