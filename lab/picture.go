package lab

import (
	"embed"
	"html/template"
	"io"
	"strings"

	"github.com/crawler/crawler/lab/internal/trial"
)

//go:embed picture
var pictureFiles embed.FS

// A scene is one run that the picture can step through.
type scene struct {
	trial.Position
	Site   trial.Site
	Levels []int // Each page's distance from the first, for the layout.
	Advice string
	Lesson string
}

func newScene(position trial.Position) scene {
	s := scene{Position: position, Site: siteOf(position.Schedule)}
	for _, route := range s.Site.Routes() {
		s.Levels = append(s.Levels, len(route)-1)
	}
	if position.Kind != "" {
		s.Advice, s.Lesson = advise(position.Cause)
	}
	return s
}

// WriteHTML writes a page that steps through the schedule of each fault, or
// through one schedule of a pass. The page needs no other file and no network.
func (r *Report) WriteHTML(w io.Writer) error { return r.writePicture(w, nil) }

// writePicture writes the page. With a game, the page can also ask its server for steps.
func (r *Report) writePicture(w io.Writer, g *game) error {
	findings := r.findings
	if len(findings) == 0 && r.plain != nil {
		findings = []trial.Finding{*r.plain}
	}
	data := struct {
		Summary, Ran, Lead string
		Notes, Source      []string
		Scenes             []scene
		Game               *game
		Style              template.CSS
		Script             template.JS
	}{Summary: r.summary(), Ran: r.ran, Notes: r.remarks(), Source: r.source, Scenes: []scene{}, Game: g}
	if r.copies && len(r.Notes) > 0 {
		data.Lead, _, _ = strings.Cut(r.Notes[0], "\n")
	}
	for _, finding := range findings {
		data.Scenes = append(data.Scenes, newScene(trial.Position{Finding: finding}))
	}

	style, err := pictureFiles.ReadFile("picture/style.css")
	if err != nil {
		return err
	}
	data.Style = template.CSS(style)
	for _, name := range []string{"graph.js", "lanes.js", "source.js", "play.js", "main.js"} {
		script, err := pictureFiles.ReadFile("picture/" + name)
		if err != nil {
			return err
		}
		data.Script += template.JS(script)
	}
	page, err := template.ParseFS(pictureFiles, "picture/page.html")
	if err != nil {
		return err
	}
	return page.Execute(w, data)
}
