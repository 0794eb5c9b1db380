package crawlertest

import "testing"

// A probe is what the conformance suites share: checks that end the test.
type probe struct{ *testing.T }

func (p probe) must(call string, err error) {
	p.Helper()
	if err != nil {
		p.Fatalf("%s: %v", call, err)
	}
}

func (p probe) equal(what string, got, want int) {
	p.Helper()
	if got != want {
		p.Fatalf("%s is %d, want %d", what, got, want)
	}
}

func (p probe) holds(what string, got []byte, want string) {
	p.Helper()
	if string(got) != want {
		p.Fatalf("%s is %.60q (%d bytes), want %.60q (%d bytes)", what, got, len(got), want, len(want))
	}
}
