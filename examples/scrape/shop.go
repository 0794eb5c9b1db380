package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The API lists the products that are in stock. Only the search finds those that are second-hand.
var (
	inStock = []product{
		{"Wool carpet", "340.00"}, {"Oil jar", "4.00"}, {"Silk slippers", "18.00"}, {"Magic ring", "99.00"}, {"Date box", "2.50"},
	}
	secondHand = []product{
		{"Brass lamp", "12.50"}, {"Clay lamp", "3.00"}, {"Old rope", "1.00"}, {"Glass lamp", "21.00"}, {"Tin lamp", "5.00"}, {"Gold lamp", "800.00"},
	}
)

// A shop has one customer. It shows its login form in place of any page until they sign in.
type shop struct {
	pages           *http.ServeMux
	pagesPerSession int

	mu        sync.Mutex
	token     string // Only the token of the newest login form is valid.
	session   string
	pagesLeft int
}

func startShop(pagesPerSession int) *httptest.Server {
	return httptest.NewServer(newShop(pagesPerSession))
}

func newShop(pagesPerSession int) *shop {
	s := &shop{pages: http.NewServeMux(), pagesPerSession: pagesPerSession}
	s.pages.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { writeHTML(w, searchForm(0)) })
	s.pages.HandleFunc("GET /signout", func(http.ResponseWriter, *http.Request) { s.pagesLeft = 0 })
	s.pages.HandleFunc("GET /api/products", serveAPI)
	s.pages.HandleFunc("POST /search", serveSearch)
	return s
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cookie, err := r.Cookie("session")
	switch {
	case r.URL.Path == "/robots.txt":
		http.NotFound(w, r)
	case r.URL.Path == "/login":
		s.logIn(w, r)
	case err != nil || cookie.Value != s.session || s.pagesLeft == 0:
		s.showLogin(w)
	default:
		s.pagesLeft--
		s.pages.ServeHTTP(w, r)
	}
}

func (s *shop) showLogin(w http.ResponseWriter) {
	s.token = rand.Text()
	writeHTML(w, `<h1>Please sign in</h1><form id="login" method="post" action="/login">
		<input type="hidden" name="csrf" value="`+s.token+`"><input name="user"><input type="password" name="password"></form>`)
}

func (s *shop) logIn(w http.ResponseWriter, r *http.Request) {
	switch {
	case s.token == "" || r.PostFormValue("csrf") != s.token:
		http.Error(w, "bad CSRF token", http.StatusForbidden)
	case r.PostFormValue("user") != "ali" || r.PostFormValue("password") != "open sesame":
		s.showLogin(w)
	default:
		s.token, s.session, s.pagesLeft = "", rand.Text(), s.pagesPerSession
		http.SetCookie(w, &http.Cookie{Name: "session", Value: s.session})
		writeHTML(w, "<h1>Welcome</h1>")
	}
}

func serveAPI(w http.ResponseWriter, r *http.Request) {
	products, next := pageOf(inStock, r)
	list := map[string]any{"products": products}
	if next > 0 {
		list["next"] = fmt.Sprint("?from=", next)
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(list); err != nil {
		log.Print(err)
	}
}

func serveSearch(w http.ResponseWriter, r *http.Request) {
	found := slices.DeleteFunc(slices.Clone(secondHand), func(p product) bool { return !strings.Contains(p.Name, r.PostFormValue("q")) })
	products, next := pageOf(found, r)
	var body string
	for _, p := range products {
		body += fmt.Sprintf(`<li class="product" data-price="%s">%s</li>`, p.Price, p.Name)
	}
	if next > 0 {
		body += searchForm(next)
	}
	writeHTML(w, body)
}

func searchForm(from int) string {
	return fmt.Sprintf(`<form id="search" method="post" action="/search"><input name="q"><input type="hidden" name="from" value="%d"></form>`, from)
}

// pageOf returns the two products that r asks for. next is 0 on the last page.
func pageOf(all []product, r *http.Request) (_ []product, next int) {
	from, err := strconv.Atoi(r.FormValue("from"))
	if err != nil || from < 0 || from > len(all) {
		from = 0
	}
	if from+2 >= len(all) {
		return all[from:], 0
	}
	return all[from : from+2], from + 2
}

func writeHTML(w http.ResponseWriter, body string) {
	if _, err := fmt.Fprint(w, `<!doctype html><nav><a href="/signout">Sign out</a></nav>`, body); err != nil {
		log.Print(err)
	}
}
