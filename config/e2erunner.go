package config

import "slices"

// e2eRunnerAdvice says what becomes of a key in a config that was copied from e2e-runner's, or is
// empty. valid is the keys of the object where it stands.
func e2eRunnerAdvice(name string, valid []string) string {
	if slices.Contains(valid, "e2e") && (name == "baseUrl" || name == "testsDir") {
		return `its settings go in a suite: { e2e: { web: { platform: "web", flowsDir: "e2e/tests", baseUrl: "…" } } }`
	}
	if !slices.Contains(valid, "baseUrl") {
		return ""
	}
	switch name {
	case "testsDir":
		return `rename it to "flowsDir"`
	case "concurrency":
		return `rename it to "count", the number of browsers`
	case "poolUrl", "poolUrls", "poolPort", "maxSessions", "connectRetries", "connectRetryDelay":
		return "remove poolUrl, poolUrls, poolPort, maxSessions, connectRetries and connectRetryDelay: warden starts its own browsers"
	case "screenshotsDir", "outputFormat", "projectName":
		return "remove screenshotsDir, outputFormat and projectName: screenshots and reports are kept in each run's folder"
	}
	return ""
}
