package mirror

import (
	"fmt"
	"strings"

	"github.com/crawler/crawler/internal/links"
	"github.com/crawler/crawler/internal/text"
)

// A syntax is the way that a file holds links.
type syntax string

const (
	opaque      syntax = ""
	htmlSyntax  syntax = "html"
	xhtmlSyntax syntax = "xhtml"
	cssSyntax   syntax = "css"
	jsSyntax    syntax = "js"
)

func syntaxOf(kind text.Kind) syntax {
	switch kind {
	case text.HTML:
		return htmlSyntax
	case text.XHTML:
		return xhtmlSyntax
	case text.CSS:
		return cssSyntax
	case text.JavaScript:
		return jsSyntax
	}
	return opaque
}

// maxGrowth bounds what rewriting adds to a file. Short references against a
// long base could otherwise multiply its size by hundreds.
const maxGrowth = 128 << 20

var errGrowth = fmt.Errorf("its links come to more than %d MiB", maxGrowth>>20)

// A rewriter replaces the references of one file. It builds no tree, and
// copies every tag and rule that needs no change byte for byte.
type rewriter struct {
	link      func(ref string, kind links.Kind) string // It returns the replacement for ref.
	local     bool                                     // link returns paths of files, and not URLs.
	noScripts bool

	inSrcdoc bool // Only one level of srcdoc is rewritten, which bounds the work.
	changed  bool // Some reference has been replaced.
	growth   int  // The bytes that the replacements have added.
	err      error
}

func (r *rewriter) rewrite(s syntax, source []byte) []byte {
	switch s {
	case cssSyntax:
		return r.passage(links.File(text.CSS, source))
	case jsSyntax:
		return r.passage(links.File(text.JavaScript, source))
	case xhtmlSyntax:
		return r.html(text.XHTML, source)
	default:
		return r.html(text.HTML, source)
	}
}

// passage returns the text of p with its references replaced.
func (r *rewriter) passage(p links.Passage) []byte {
	var out []byte
	done := 0 // The text up to here is in out.
	for ref := range p.Refs() {
		from := string(ref.URL)
		to := r.link(from, ref.Kind)
		if to == from {
			continue
		}
		r.changed = true
		r.growth += len(to) - len(from)
		if r.growth > maxGrowth {
			r.err = errGrowth
			break
		}
		out = append(out, p.Text[done:ref.Start]...)
		out = append(out, r.spell(to, p.Syntax)...)
		done = ref.End
	}
	return append(out, p.Text[done:]...)
}

// spell returns what stands for a reference in a passage of this syntax.
func (r *rewriter) spell(ref string, s links.Syntax) string {
	switch s {
	case links.RefreshValue:
		return "; url=" + ref
	case links.CSS:
		return `url("` + escape(ref, `"\<>&`, `\%x `) + `")`
	case links.JavaScript, links.ImportMap:
		if r.local && !strings.HasPrefix(ref, "../") && !strings.Contains(ref, "://") {
			ref = "./" + ref // Without this, a browser takes it for a bare name.
		}
		return `"` + escape(ref, `"\<`, `\u%04x`) + `"`
	default:
		return ref
	}
}

// escape writes each control character and each of the unsafe ones in the given format.
// Those are what could end a string, or the style or script element around it.
func escape(ref, unsafe, format string) string {
	var out []byte
	for _, c := range []byte(ref) {
		if c < ' ' || strings.IndexByte(unsafe, c) >= 0 {
			out = fmt.Appendf(out, format, c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}
