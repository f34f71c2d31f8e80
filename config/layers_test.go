package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

const layered = `{
  "environments": {"ci": {"count": 4, "retry": 1, "env": {"A": "ci"}, "android": {"count": 5}}},
  "e2e": {
    "my-app": {"runner": ["a", "b"], "passes": 2, "ios": {"count": 2, "timeout": "1s", "env": {"A": "ios", "B": "ios"}},
      "flows": {"a.b": {"retry": 1}}, "environments": {"ci": {"retry": 3}, "own": {}}},
    "other": {}}}`

func loadLayered(t testing.TB, text string, layers Layers) (*Config, error) {
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/warden.config.json", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return LoadWith(dir, "", layers)
}

func TestLayersBeatTheFileInOrder(t *testing.T) {
	t.Setenv("WARDEN_CONFIG_E2E__MY_APP__WORKERPORTS", "7")
	t.Setenv("WARDEN_CONFIG_e2e__my_app__max", "7")
	c, err := loadLayered(t, layered, Layers{Environment: "ci", Set: []string{
		"e2e.my-app.max=8", "e2e__my-app__runner__1=1", "e2e.my-app.passes=null", `e2e.my-app.flows["a.b"].retry=6`, "e2e.my-app.timeout=2s",
		"e2e.my-app.setup=[ -e x ] && y", `e2e.my-app.before="$X" y`, "e2e.other.runner=[sleep, 1]", "e2e.other.env={N: true, Q: 'null', Z: 007}", "environments.ci.wait=0",
	}})
	if err != nil {
		t.Fatal(err)
	}
	app, other := c.Suites["my-app"], c.Suites["other"]
	ios := app.RunOn("ios")
	got := fmt.Sprintln(ios.Count, app.RunOn("android").Count, ios.Retry, ios.Env, ios.WorkerPorts, ios.Max, ios.Runner, ios.Passes, *app.Flows[0].Retry,
		ios.Timeout, ios.Setup, ios.Before, other.Retry, other.Runner, other.Env, other.Wait)
	if want := `4 5 3 map[A:ci B:ios] 7 8 [a 1] 1 6 2s [ -e x ] && y "$X" y 1 [sleep 1] map[N:true Q:null Z:007] 0s` + "\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestMistakesInLayersNameTheirCause(t *testing.T) {
	for set, want := range map[string]string{
		"retry=2": "e2e.my-app.retry", "e2e.my-ap.retry=2": `did you mean "my-app"`, "e2e.other.retyr=2": `did you mean "retry"`,
		"e2e.my-app.runner.2=c": "2 item(s)", "e2e.other.count=x": "valid without -c e2e.other.count", "x.json": "use --config",
		"e2e..a=1": "empty key", "e2e.other.runner=[a": "not valid YAML", "e2e.other.tags.0=a": "whole value",
	} {
		if _, err := loadLayered(t, layered, Layers{Set: []string{set}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", set, err, want)
		}
	}
	if _, err := loadLayered(t, strings.Replace(layered, `"own": {}`, `"own": {"count": 0}`, 1), Layers{}); err == nil || !strings.Contains(err.Error(), "environments.own.count") {
		t.Errorf("an unused profile: got %v", err)
	}
	c, _ := loadLayered(t, layered, Layers{Environment: "own"})
	if _, err := c.Suite("other"); err == nil {
		t.Error("another suite's profile was accepted")
	}
}

func FuzzOverride(f *testing.F) {
	f.Add(`e2e.my-app.flows["a.b"].paths=[a, 'b']`)
	f.Add(`e2e.my-app.runner[0]="x"`)
	f.Fuzz(func(t *testing.T, set string) {
		if c, err := loadLayered(t, layered, Layers{Set: []string{set}}); err == nil && len(c.Overrides) != 1 {
			t.Errorf("%q is recorded as %v", set, c.Overrides)
		}
	})
}
