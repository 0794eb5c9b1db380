package form

import (
	"cmp"
	"slices"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/dom"
)

// Owners say which form each control of a document belongs to.
//
// Most controls are inside their form, and are looked for there each time. Finding the
// others takes a walk of the whole document, so that is done once for all its forms.
type Owners struct {
	byID    map[string]*html.Node
	outside map[*html.Node]*html.Node   // The form of each control that is not inside it.
	before  map[*html.Node][]*html.Node // Those controls of each form that come before it,
	after   map[*html.Node][]*html.Node // and those that come after it.
}

// FindOwners walks the document that n is in.
func FindOwners(n *html.Node) *Owners {
	root := n
	for root.Parent != nil {
		root = root.Parent
	}
	o := &Owners{
		byID:    map[string]*html.Node{},
		outside: map[*html.Node]*html.Node{},
		before:  map[*html.Node][]*html.Node{},
		after:   map[*html.Node][]*html.Node{},
	}
	for d := range root.Descendants() {
		if id := attr(d, "id"); is(d, "form") && id != "" && o.byID[id] == nil {
			o.byID[id] = d
		}
	}
	w := walker{owners: o, entered: map[*html.Node]bool{}, left: map[*html.Node]bool{}}
	w.walk(root, nil)
	return o
}

// A walker goes through a document in order, and notes the controls outside their forms.
type walker struct {
	owners        *Owners
	entered, left map[*html.Node]bool // The forms that have begun, and those that have ended.

	// The parser leaves a form in a table empty. Its controls are in the rest of that table.
	ofTable *html.Node
}

// walk goes through the children of parent, around which is the form enclosing, or nil.
func (w *walker) walk(parent, enclosing *html.Node) {
	if is(parent, "table") {
		outer := w.ofTable
		defer func() { w.ofTable = outer }()
	}
	for child := range parent.ChildNodes() {
		switch {
		case isInert(child):
		case is(child, "form"):
			if is(parent, "table", "tbody", "thead", "tfoot", "tr") {
				w.ofTable = child
			}
			w.entered[child] = true
			w.walk(child, child)
			w.left[child] = true
		default:
			if isControl(child) {
				w.note(child, w.owners.named(child, cmp.Or(enclosing, w.ofTable)))
			}
			w.walk(child, enclosing)
		}
	}
}

func (w *walker) note(control, form *html.Node) {
	o := w.owners
	switch {
	case form == nil:
	case !w.entered[form]:
		o.outside[control] = form
		o.before[form] = append(o.before[form], control)
	case w.left[form]:
		o.outside[control] = form
		o.after[form] = append(o.after[form], control)
	}
}

// named returns the form that a control's form attribute names or, if it has none, otherwise.
func (o *Owners) named(control, otherwise *html.Node) *html.Node {
	if id, ok := dom.Attr(control, "form"); ok {
		return o.byID[id]
	}
	return otherwise
}

// owner returns the form that a control belongs to, or nil.
func (o *Owners) owner(control *html.Node) *html.Node {
	if form := o.outside[control]; form != nil {
		return form
	}
	var nearest *html.Node
	for ancestor := range control.Ancestors() {
		if isInert(ancestor) {
			return nil
		}
		if nearest == nil && is(ancestor, "form") {
			nearest = ancestor
		}
	}
	return o.named(control, nearest)
}

// controls returns the controls of a form, in document order.
func (o *Owners) controls(form *html.Node) []*html.Node {
	var inside []*html.Node
	for n := range form.Descendants() {
		if isControl(n) && o.owner(n) == form {
			inside = append(inside, n)
		}
	}
	return slices.Concat(o.before[form], inside, o.after[form])
}

func isControl(n *html.Node) bool { return is(n, "input", "select", "textarea", "button") }

// isInert reports whether the controls inside n belong to no form.
func isInert(n *html.Node) bool { return is(n, "template", "datalist") }
