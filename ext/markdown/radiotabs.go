package markdown

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func isRadio(n *html.Node) bool {
	return n.DataAtom == atom.Input && strings.EqualFold(attr(n, "type"), "radio")
}

// radioLabels collects the labels of radio buttons, which make tabs without a script.
type radioLabels struct {
	ids    map[string]bool // The ids of the radio buttons so far.
	groups [][]*html.Node  // The labels of a group are siblings, with only buttons between them.
}

func (r *radioLabels) addLabel(label *html.Node) {
	previous := previousElement(label)
	followsRadio := previous != nil && isRadio(previous)
	namesRadio := attr(label, "for") != "" && r.ids[attr(label, "for")]
	holdsRadio := slices.ContainsFunc(slices.Collect(label.ChildNodes()), isRadio)
	if !followsRadio && !namesRadio && !holdsRadio {
		return
	}
	if followsRadio {
		previous = previousElement(previous)
	}
	if len(r.groups) > 0 {
		group := &r.groups[len(r.groups)-1]
		if (*group)[len(*group)-1] == previous {
			*group = append(*group, label)
			return
		}
	}
	r.groups = append(r.groups, []*html.Node{label})
}

// labelRadioTabs pairs labels with panels, if one panel follows for each of them.
// The labels and the panels may each have a wrapper of their own.
func (s *selection) labelRadioTabs(labels []*html.Node) {
	if len(labels) < 2 || isInForm(labels[0]) {
		return // They are the answers to a question.
	}
	last := labels[len(labels)-1]
	limit := len(labels) + 1 // One more shows that there are too many.
	panels := elementsFrom(last.NextSibling, limit)
	if len(panels) == 0 {
		panels = elementsFrom(last.Parent.NextSibling, limit)
	}
	if len(panels) == 1 {
		panels = elementsFrom(panels[0].FirstChild, limit)
	}
	if len(panels) != len(labels) {
		return
	}
	for _, panel := range panels {
		isBox := isContainer(panel) || panel.DataAtom == atom.Pre
		if !isBox || s.labels[panel] != "" {
			return
		}
	}
	for i, panel := range panels {
		s.label(panel, labels[i])
	}
}

func isInForm(n *html.Node) bool {
	for outer := range n.Ancestors() {
		if outer.DataAtom == atom.Form || outer.DataAtom == atom.Fieldset {
			return true
		}
	}
	return false
}
