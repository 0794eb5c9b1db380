package lab

import (
	_ "embed"
	"html/template"
	"io"

	"github.com/crawler/crawler/lab/internal/trial"
)

var (
	//go:embed picture.html
	pictureHTML string
	//go:embed picture.css
	pictureCSS string
	//go:embed picture.js
	pictureJS string
)

// A scene is one run that the picture can step through.
type scene struct {
	trial.Finding
	Site   trial.Site
	Levels []int // This has each page's distance from the first, for the layout.
}

// WriteHTML writes a page that steps through the schedule of each fault, or
// through one schedule of a pass. The page needs no other file and no network.
func (r *Report) WriteHTML(w io.Writer) error {
	findings := r.findings
	if len(findings) == 0 && r.plain != nil {
		findings = []trial.Finding{*r.plain}
	}
	scenes := []scene{}
	for _, finding := range findings {
		s := scene{Finding: finding, Site: r.site(finding.Schedule)}
		for _, route := range s.Site.Routes() {
			s.Levels = append(s.Levels, len(route)-1)
		}
		scenes = append(scenes, s)
	}
	page, err := template.New("").Parse(pictureHTML)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		Summary       string
		Notes, Source []string
		Scenes        []scene
		Style         template.CSS
		Script        template.JS
	}{r.summary(), r.Notes, r.source, scenes, template.CSS(pictureCSS), template.JS(pictureJS)})
}
