package markdown

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/crawler/crawler/internal/dom"
)

// labelTabs gives each panel of a set of tabs the text of its tab, and drops that tab.
func (s *selection) labelTabs(root *html.Node) {
	s.labels = map[*html.Node]string{}
	tabs := unpairedTabs{byID: map[string]*html.Node{}, byPanelID: map[string]*html.Node{}, taken: map[*html.Node]bool{}}
	radios := radioLabels{ids: map[string]bool{}}
	walk(root, func(n *html.Node) bool {
		role := attr(n, "role")
		switch {
		case s.dropped[n]:
			return false
		case isRadio(n):
			radios.ids[attr(n, "id")] = true
		case n.DataAtom == atom.Label && !isTabLabel(n) && role != "tab":
			radios.addLabel(n)
		case role == "tablist" || hasClass(n, "tabbed-labels"):
			tabs.inOrder = nil // A new set begins.
		case role == "tab" || isTabLabel(n):
			tabs.add(n)
			return false
		case role == "tabpanel" || hasClass(n, "tabbed-block"):
			s.label(n, tabs.take(n))
		}
		return true
	})
	for _, group := range radios.groups {
		s.labelRadioTabs(group)
	}
}

func isTabLabel(n *html.Node) bool {
	return n.DataAtom == atom.Label && hasClass(n.Parent, "tabbed-labels")
}

// label moves the text of a tab, which may be nil, to its panel.
func (s *selection) label(panel, tab *html.Node) {
	if tab == nil || holdsHeading(tab) { // A heading stays where it is, as a heading.
		s.labels[panel] = ""
		return
	}
	s.labels[panel] = dom.Text(tab)
	s.dropped[tab] = true
}

// unpairedTabs holds the tabs that have been seen, until their panels are.
type unpairedTabs struct {
	byID      map[string]*html.Node
	byPanelID map[string]*html.Node
	inOrder   []*html.Node // The tabs of the latest set.
	taken     map[*html.Node]bool
}

func (u *unpairedTabs) add(tab *html.Node) {
	if id := attr(tab, "id"); id != "" {
		u.byID[id] = tab
	}
	if id := attr(tab, "aria-controls"); id != "" {
		u.byPanelID[id] = tab
	}
	u.inOrder = append(u.inOrder, tab)
}

// take returns the tab of a panel, or nil. They are paired by their ids if they
// have any, and otherwise by their order.
func (u *unpairedTabs) take(panel *html.Node) *html.Node {
	for len(u.inOrder) > 0 && u.taken[u.inOrder[0]] {
		u.inOrder = u.inOrder[1:]
	}
	candidates := []*html.Node{u.byPanelID[attr(panel, "id")], u.byID[attr(panel, "aria-labelledby")]}
	if len(u.inOrder) > 0 {
		candidates = append(candidates, u.inOrder[0])
	}
	for _, tab := range candidates {
		if tab != nil && !u.taken[tab] {
			u.taken[tab] = true
			return tab
		}
	}
	return nil
}
