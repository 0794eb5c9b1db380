package weburl

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNestedQueries(t *testing.T) {
	for u, isTrap := range map[string]bool{
		"/login?next=/login?next=/login?next=/login?next=/":   true,
		"/d/in?to=in%3Fto%3Din%253fto%253Din%25253Fto%25253D": true,
		"/?to=?to=?to=?to=": true,
		"/login?next=%2Fsearch%3Fq%3Da%26back%3D%252Flist%253Fpage%253D2":      false,
		"/list?back=/list?back=/list?page=2":                                   false,
		"/?url=http://b.test/?a&image=http://b.test/?b&from=http://b.test/?c":  false,
		"/search?q=what???&rate=100%":                                          false,
		"/sso?to=/authorize%3Fto%3D/callback%253Fto%253D/app%25253Ftab%25253D": false,
	} {
		assert.Equal(t, isTrap, CheckTrap("http://a.test"+u) != nil, u)
	}
}
