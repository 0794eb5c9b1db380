package cookies

import (
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	blanks            = " \t"
	maxAttributeBytes = 1024
)

// Receive gives jar the cookies that the response to u sets.
func Receive(jar http.CookieJar, u *url.URL, response http.Header) {
	var set []*http.Cookie
	for _, line := range response["Set-Cookie"] {
		if c := parse(line); c != nil {
			set = append(set, c)
		}
	}
	if len(set) > 0 {
		jar.SetCookies(u, set)
	}
}

// Send adds the cookies that jar has for u to the header of a request. They
// replace any cookies of the same names that the header already has.
func Send(jar http.CookieJar, u *url.URL, request http.Header) {
	given := strings.Join(request["Cookie"], "; ")
	var found []*cookie
	if own, ok := jar.(*Jar); ok {
		found = own.matching(u, maxHeaderBytes-len(given))
	} else {
		for _, c := range jar.Cookies(u) {
			found = append(found, fromOtherJar(c))
		}
	}
	if len(found) == 0 {
		return
	}
	pairs := make([]string, 0, len(found))
	for pair := range strings.SplitSeq(given, ";") {
		name, _ := splitPair(pair)
		replaced := slices.ContainsFunc(found, func(c *cookie) bool { return c.name == name })
		pair = strings.Trim(pair, blanks)
		if pair != "" && !replaced {
			pairs = append(pairs, pair)
		}
	}
	for _, c := range found {
		if c.name == "" {
			pairs = append(pairs, c.value)
		} else {
			pairs = append(pairs, c.name+"="+c.value)
		}
	}
	request.Set("Cookie", strings.Join(pairs, "; "))
}

// fromOtherJar drops the bytes that would end a cookie or a header, as net/http
// does. A server cannot set them, but a program can.
func fromOtherJar(c *http.Cookie) *cookie {
	clean := func(s string) string {
		return string(slices.DeleteFunc([]byte(s), func(b byte) bool { return endsCookie(rune(b)) }))
	}
	return &cookie{name: clean(c.Name), value: clean(wireValue(c))}
}

func endsCookie(r rune) bool { return r < ' ' || r == 0x7f || r == ';' }

// parse reads a Set-Cookie line as RFC 6265bis, section 5.6, says. It returns
// nil if browsers ignore the line.
func parse(line string) *http.Cookie {
	pair, attributes, _ := strings.Cut(line, ";")
	name, value := splitPair(pair)
	if name+value == "" || len(name)+len(value) > maxCookieBytes || strings.ContainsFunc(name+value, endsCookie) {
		return nil
	}
	c := &http.Cookie{Name: name, Raw: line}
	c.Value, c.Quoted = unquote(value)
	for attribute := range strings.SplitSeq(attributes, ";") {
		key, value, _ := strings.Cut(attribute, "=")
		value = strings.Trim(value, blanks)
		if len(value) <= maxAttributeBytes {
			setAttribute(c, strings.ToLower(strings.Trim(key, blanks)), value)
		}
	}
	return c
}

// splitPair takes a pair with no "=" for a value with no name, as browsers do.
func splitPair(pair string) (name, value string) {
	name, value, named := strings.Cut(pair, "=")
	if !named {
		return "", strings.Trim(pair, blanks)
	}
	return strings.Trim(name, blanks), strings.Trim(value, blanks)
}

func setAttribute(c *http.Cookie, key, value string) {
	switch key {
	case "domain":
		c.Domain = value
	case "path":
		c.Path = value
	case "secure":
		c.Secure = true
	case "httponly":
		c.HttpOnly = true
	case "partitioned":
		c.Partitioned = true
	case "samesite":
		c.SameSite = sameSite(value)
	case "expires":
		c.Expires = parseDate(value)
		c.RawExpires = value
	case "max-age":
		// For a number that is out of range, ParseInt returns the nearest one in range.
		seconds, err := strconv.ParseInt(value, 10, 32)
		if errors.Is(err, strconv.ErrSyntax) {
			return
		}
		c.MaxAge = int(seconds)
		if seconds <= 0 {
			c.MaxAge = -1 // In an http.Cookie, zero means that there is no Max-Age.
		}
	}
}

func sameSite(value string) http.SameSite {
	switch strings.ToLower(value) {
	case "lax":
		return http.SameSiteLaxMode
	case "strict":
		return http.SameSiteStrictMode
	case "none":
		return http.SameSiteNoneMode
	}
	return http.SameSiteDefaultMode
}

func unquote(value string) (inner string, quoted bool) {
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		return value[1 : len(value)-1], true
	}
	return value, false
}

func wireValue(c *http.Cookie) string {
	if c.Quoted {
		return `"` + c.Value + `"`
	}
	return c.Value
}

var dateWord = regexp.MustCompile(`[0-9A-Za-z:]+`)

// parseDate finds the parts of a date in any order, as RFC 6265, section 5.1.1,
// says. It returns the zero time if a part is missing or wrong.
func parseDate(text string) time.Time {
	var clock, day, month, year string
	for _, word := range dateWord.FindAllString(text, -1) {
		number := word[:len(word)-len(strings.TrimLeft(word, "0123456789:"))]
		colons := strings.Count(number, ":")
		switch {
		case clock == "" && colons == 2:
			clock = number
		case colons > 0:
		case day == "" && (len(number) == 1 || len(number) == 2):
			day = number
		case year == "" && (len(number) == 2 || len(number) == 4):
			year = number
		case month == "" && len(word) >= 3:
			if _, err := time.Parse("Jan", word[:3]); err == nil {
				month = word[:3]
			}
		}
	}
	if len(year) == 2 && year >= "70" {
		year = "19" + year
	} else if len(year) == 2 {
		year = "20" + year
	}
	date, err := time.Parse("2 Jan 2006 15:4:5", day+" "+month+" "+year+" "+clock)
	if err != nil {
		return time.Time{}
	}
	if date.Unix() < 0 {
		return time.Unix(0, 0) // Some servers write the year 1, which would look like no date at all.
	}
	return date
}
