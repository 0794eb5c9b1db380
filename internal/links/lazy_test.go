package links

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/net/html"
)

func TestImageSource(t *testing.T) {
	for tag, want := range map[string]string{
		`<img>`:                                         "",
		`<img src=" a ">`:                               "a",
		`<img src=blank.gif data-src=a>`:                "a",
		`<img data-lazy-src=a>`:                         "a",
		`<img src=blank.gif data-original=a>`:           "a",
		`<img src=a data-src="">`:                       "a",
		`<img src=a data-src="a_{width}.png">`:          "a",
		`<img src="data:," data-srcset="a 1x, b 2x">`:   "a",
		`<img src=a data-srcset="b 2x">`:                "a",
		`<img src="data:," data-srcset="a_{width} 1x">`: "data:,",
	} {
		z := html.NewTokenizer(strings.NewReader(tag))
		z.Next()
		assert.Equal(t, want, ImageSource(z.Token().Attr), tag)
	}
}
