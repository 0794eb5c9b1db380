// Package moduletest holds the tests of the module as a whole: its imports and
// its manual.
package moduletest
