package linkcheck

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/crawler/crawler/internal/text"
)

// WriteGitHub writes the report as GitHub Actions annotations: an error for each
// place of a broken URL, and a warning for each reason why URLs went unchecked.
func (r Report) WriteGitHub(w io.Writer) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var b strings.Builder
	for _, f := range faultsOf(r.Broken) {
		place := ""
		if f.File != "" {
			place = "file=" + property.Replace(text.Inert(filepath.ToSlash(f.File))) + ","
			if f.Line > 0 {
				place += fmt.Sprintf("line=%d,", f.Line)
			}
		}
		// The job's log shows only the message, so that names the place too.
		fmt.Fprintf(&b, "::error %stitle=Broken link::%s\n", place, message.Replace(text.Inert(f.String())+": "+f.text))
	}
	for _, paragraph := range r.warnings() {
		fmt.Fprintf(&b, "::warning title=Unchecked links::%s\n", message.Replace(paragraph))
	}
	if r.stopped != nil {
		fmt.Fprintf(&b, "::error title=Link check::%s\n", message.Replace(text.Inert(r.stopped.Error())))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

type (
	junitFile struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Errors   int         `xml:"errors,attr"`
		Skipped  int         `xml:"skipped,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string       `xml:"name,attr"`
		Class   string       `xml:"classname,attr"`
		File    string       `xml:"file,attr,omitempty"`
		Line    int          `xml:"line,attr,omitempty"`
		Failure *junitResult `xml:"failure"`
		Error   *junitResult `xml:"error"`
		Skipped *junitResult `xml:"skipped"`
	}
	junitResult struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// WriteJUnit writes the report as JUnit XML. A broken URL is a failed test, and an
// unchecked one is skipped. One more test passes if the check was complete.
func (r Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: junitName, Failures: len(r.Broken), Skipped: len(r.Unchecked)}
	complete := junitCase{Name: "the check is complete", Class: junitName}
	if r.stopped != nil {
		suite.Errors = 1
		complete.Error = junitResultOf(Problem{Err: r.stopped})
	}
	suite.Cases = append(suite.Cases, complete)
	for _, p := range r.Broken {
		c := junitCaseOf(p)
		c.Failure = junitResultOf(p)
		suite.Cases = append(suite.Cases, c)
	}
	for _, p := range r.Unchecked {
		c := junitCaseOf(p)
		c.Skipped = junitResultOf(p)
		suite.Cases = append(suite.Cases, c)
	}
	suite.Tests = len(suite.Cases)
	data, err := xml.MarshalIndent(junitFile{Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

const junitName = "linkcheck"

func junitCaseOf(p Problem) junitCase {
	c := junitCase{Name: text.Inert(p.URL), Class: junitName}
	if len(p.Referrers) > 0 && p.Referrers[0].File != "" {
		c.File = text.Inert(filepath.ToSlash(p.Referrers[0].File))
		c.Line = p.Referrers[0].Line
	}
	return c
}

// junitResultOf gives the reason twice, because GitLab shows only the text.
func junitResultOf(p Problem) *junitResult {
	reason := text.Inert(fmt.Sprint(p.Err))
	lines := []string{reason}
	for _, referrer := range p.Referrers {
		lines = append(lines, text.Inert(referrer.String()))
	}
	return &junitResult{Message: reason, Text: strings.Join(lines, "\n")}
}
