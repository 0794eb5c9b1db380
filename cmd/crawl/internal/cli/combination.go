package cli

import (
	"errors"
	"fmt"
	"strings"
)

// checkCombination refuses a flag that would silently do nothing.
func (s *settings) checkCombination() error {
	if err := s.checkNeeds(); err != nil {
		return err
	}
	if err := s.checkPaths(); err != nil {
		return err
	}
	return s.checkConflicts()
}

func (s *settings) checkNeeds() error {
	for _, rule := range []struct{ flag, needs string }{
		{"max-age", "out"},
		{"markdown-select", "markdown"},
		{"markdown-content", "markdown"},
		{"markdown-remove", "markdown"},
		{"markdown-no-links", "markdown"},
		{"markdown-skip", "markdown"},
		{"no-scripts", "mirror"},
		{"each", "field"},
		{"csv", "field"},
		{"max-prune", "prune"},
		{"restart", "state"},
		{"name", "state"},
		{"render-wait", "render"},
		{"render-post", "render"},
		{"browser", "render"},
		{"external", "check"},
		{"accept", "check"},
		{"junit", "check"},
		{"github", "check"},
	} {
		if s.given(rule.flag) && !s.given(rule.needs) {
			return fmt.Errorf("--%s needs --%s", rule.flag, rule.needs)
		}
	}
	return nil
}

// checkPaths catches a shell variable that is not set. In quotes it gives an empty
// value, and without them the next flag becomes the value.
func (s *settings) checkPaths() error {
	for _, flag := range []struct{ name, value string }{
		{"out", s.out},
		{"mirror", s.mirror},
		{"markdown", s.markdown},
		{"warc", s.warc},
		{"state", s.state},
		{"seeds", s.seedsFile},
		{"download", s.download},
		{"csv", s.records.csv},
		{"cookies", s.cookies},
		{"ca-cert", s.caCert},
		{"proxy", s.proxy},
		{"junit", s.junit},
		{"base-url", strings.TrimSpace(s.baseURL)},
	} {
		if s.given(flag.name) && flag.value == "" {
			return fmt.Errorf("--%s is empty", flag.name)
		}
		if strings.HasPrefix(flag.value, "--") {
			return fmt.Errorf("--%s needs a path, and %s looks like a flag", flag.name, flag.value)
		}
	}
	return nil
}

func (s *settings) checkConflicts() error {
	// A check must see every page afresh, and it does not download every body.
	for _, flag := range []string{"out", "mirror", "markdown", "warc", "download", "keep", "state", "match", "select", "field", "prune", "trust-sitemaps"} {
		if s.check && s.given(flag) {
			return fmt.Errorf("--check cannot be used with --%s: run them as two commands", flag)
		}
	}
	for _, flag := range []string{"mirror", "warc"} {
		if s.download != "" && s.given(flag) {
			return fmt.Errorf("--download cannot be used with --%s, which would lack the files that are downloaded: run them as two commands", flag)
		}
	}
	for _, flag := range []string{"allow-private", "proxy"} {
		if s.publicOnly && s.given(flag) {
			return fmt.Errorf("--public-only cannot be used with --%s", flag)
		}
	}
	if s.github && s.json {
		return errors.New("--github cannot be used with --json: both write to standard output")
	}
	if s.given("name") && !isRedis(s.state) {
		return fmt.Errorf("--name is for a Redis --state; the file %s holds one crawl", s.state)
	}
	return nil
}
