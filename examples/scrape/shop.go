package main

import (
	"crypto/rand"
	"net/http"

	"github.com/crawler/crawler/crawlertest"
)

// newShop returns a site that shows its pages only after a login.
func newShop() http.Handler {
	const menu = `<!doctype html><nav><a href="/logout">Log out</a></nav>`
	pages := crawlertest.Site{
		"/catalogue": {Body: menu + `
			<a class="product" href="/lamp" data-price="12.50">Lamp</a>
			<a class="product" href="/carpet" data-price="340.00">Carpet</a>
			<a rel="next" href="?page=2">Next</a>`},
		"/catalogue?page=2": {Body: menu + `
			<a class="product" href="/jar" data-price="4.00">Jar</a>`},
		"/lamp":   {Body: menu + `<h1>Brass lamp</h1><p class="about">Needs a <b>polish</b>.</p>`},
		"/carpet": {Body: menu + `<h1>Wool carpet</h1><p class="about">Seats two.</p>`},
		"/jar":    {Body: menu + `<h1>Oil jar</h1><p class="about">One of forty.</p>`},
	}
	session := rand.Text()

	shop := http.NewServeMux()
	shop.HandleFunc("POST /login", func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("user") != "ali" || r.PostFormValue("password") != "open sesame" {
			http.Error(w, "wrong user or password", http.StatusForbidden)
			return
		}
		http.SetCookie(w, &http.Cookie{Name: "session", Value: session})
	})
	shop.HandleFunc("GET /logout", func(w http.ResponseWriter, _ *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: "session", MaxAge: -1})
	})
	shop.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		if cookie, err := r.Cookie("session"); err != nil || cookie.Value != session {
			http.Error(w, "log in first", http.StatusForbidden)
			return
		}
		pages.ServeHTTP(w, r)
	})
	return shop
}
