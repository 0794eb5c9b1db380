package crawlertest_test

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// proveSuite checks that a conformance suite passes with the zero fault, that
// each of its rules has a fault in faults, and that the rule catches it. A suite
// that fails takes its test with it, so child processes call run.
func proveSuite[F any](t *testing.T, faults map[string]F, run func(*testing.T, F)) {
	t.Helper()
	const variable = "CRAWLERTEST_FAULT"
	if rule := os.Getenv(variable); rule != "" {
		run(t, faults[rule])
		return
	}
	suite := t.Name()
	child := func(t *testing.T, fault, rules string) (string, error) {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+suite+"$/"+rules)
		cmd.Env = append(os.Environ(), variable+"="+fault, "GORACE=atexit_sleep_ms=0")
		out, err := cmd.CombinedOutput()
		return string(out), err
	}

	out, err := child(t, "none", ".")
	require.NoError(t, err, out)
	passed := regexp.MustCompile(`--- PASS: `+suite+`/(\w+)`).FindAllStringSubmatch(out, -1)
	require.Len(t, passed, len(faults), out)
	for _, match := range passed {
		rule := match[1]
		t.Run(rule, func(t *testing.T) {
			out, err := child(t, rule, "^"+rule+"$")
			require.Error(t, err, out)
			assert.Contains(t, out, "--- FAIL: "+suite+"/"+rule)
			assert.NotContains(t, out, "panic:")
		})
	}
}
