package form

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/crawler/crawler/internal/dom"
)

// An entry is one name and value that a form sends.
type entry struct{ name, value string }

// entries returns what a form's untouched controls send. button is the one pressed, or nil.
func entries(controls []*html.Node, button *html.Node) (list []entry) {
	radios := map[string]int{} // The place in list of each group's checked button.
	for _, control := range controls {
		name := attr(control, "name")
		if isDisabled(control) {
			continue
		}
		kind := kindOf(control)
		isButton := slices.Contains([]string{"submit", "image", "reset", "button"}, kind)
		switch {
		case kind == "image" && control == button:
			prefix := strings.TrimPrefix(name+".", ".")
			list = append(list, entry{prefix + "x", "0"}, entry{prefix + "y", "0"})
		case name == "", isButton && control != button:
		case kind == "select":
			for _, option := range selectedOptions(control) {
				list = append(list, entry{name, valueOr(option, dom.Text(option))})
			}
		case kind == "textarea":
			list = append(list, entry{name, dom.Text(control)})
		case kind == "file":
			list = append(list, entry{name, ""})
		case kind != "checkbox" && kind != "radio":
			list = append(list, entry{name, attr(control, "value")})
		case !has(control, "checked"):
		default:
			if i, seen := radios[name]; seen && kind == "radio" { // The last checked one wins.
				list[i].value = valueOr(control, "on")
				continue
			}
			radios[name] = len(list)
			list = append(list, entry{name, valueOr(control, "on")})
		}
	}
	return list
}

// kindOf returns "select", "textarea", or the type of an input or a button.
func kindOf(control *html.Node) string {
	kind := strings.ToLower(attr(control, "type"))
	switch {
	case is(control, "select", "textarea"):
		return control.Data
	case is(control, "button") && kind != "reset" && kind != "button":
		return "submit"
	case kind == "select" || kind == "textarea": // An input of an unknown type is a text field.
		return "text"
	default:
		return kind
	}
}

func isSubmitButton(n *html.Node) bool {
	return is(n, "input", "button") && (kindOf(n) == "submit" || kindOf(n) == "image")
}

// isDisabled is for controls and options. A fieldset does not disable its legend.
func isDisabled(n *html.Node) bool {
	for ; n.Parent != nil; n = n.Parent {
		inDisabledGroup := is(n.Parent, "fieldset", "optgroup") && has(n.Parent, "disabled") && !is(n, "legend")
		isMarked := is(n, "input", "select", "textarea", "button", "option") && has(n, "disabled")
		if inDisabledGroup || isMarked {
			return true
		}
	}
	return false
}

func selectedOptions(list *html.Node) (selected []*html.Node) {
	var firstEnabled *html.Node
	for option := range list.Descendants() {
		if !is(option, "option") {
			continue
		}
		if has(option, "selected") {
			selected = append(selected, option)
		}
		if firstEnabled == nil && !isDisabled(option) {
			firstEnabled = option
		}
	}
	size, err := strconv.Atoi(attr(list, "size"))
	isDropDown := err != nil || size <= 1
	switch {
	case has(list, "multiple"):
	case len(selected) > 0:
		selected = selected[len(selected)-1:]
	case isDropDown && firstEnabled != nil:
		selected = append(selected, firstEnabled)
	}
	return slices.DeleteFunc(selected, isDisabled)
}

func is(n *html.Node, names ...string) bool {
	return n != nil && n.Type == html.ElementNode && n.Namespace == "" && slices.Contains(names, n.Data)
}

func attr(n *html.Node, name string) string {
	value, _ := dom.Attr(n, name)
	return value
}

func has(n *html.Node, name string) bool {
	_, ok := dom.Attr(n, name)
	return ok
}

func valueOr(n *html.Node, otherwise string) string {
	if value, ok := dom.Attr(n, "value"); ok {
		return value
	}
	return otherwise
}
